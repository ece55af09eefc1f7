/// <reference types="node" preserve="true" />
// Everything exported here is public API, and must stay compatible.
export type { Connection, Consumer, Pool, Subscription, Transaction } from './api/connection.js';
export type { BodyType, Message, ReadonlyMessage } from './api/message.js';
export type {
  BrowseOptions,
  ConnectOptions,
  ConsumeOptions,
  HandleOptions,
  PoolOptions,
  PrefetchPolicy,
  RedeliveryPolicy,
  RequestOptions,
  SendOptions,
  WaitOptions,
} from './api/options.js';
export type { PropertyValue, TypedValue, Value } from './api/values.js';
export { connect } from './connection.js';
export {
  BrokerError,
  ConnectionError,
  MessageError,
  MillraceError,
  TimeoutError,
  TransactionError,
  UsageError,
  type ErrorCode,
} from './errors.js';
export { createPool } from './pool.js';
