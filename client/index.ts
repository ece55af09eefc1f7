/// <reference types="node" preserve="true" />
// Everything here is public for good.
export type { Connection, Consumer, Pool, Subscription, Transaction } from './api/connection.js';
export type { BodyType, Message, PropertyValue, ReadonlyMessage, TypedValue, Value } from './api/message.js';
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
