// The public API of `millrace`.
export { StartupError } from '../model/errors.js';
export { startBroker } from './start-broker.js';
export type { Broker } from './embedded-broker.js';
export type {
  BrokerOptions,
  DeadLetterOptions,
  LogFunction,
  PolicyOptions,
  RedeliveryOptions,
  UserOptions,
} from './options.js';
