// What `import … from 'millrace'` gives.
export { StartupError } from '../model/errors.js';
export { startBroker } from './embedded.js';
export type { Broker } from './handles.js';
export type {
  BrokerOptions,
  DeadLetterOptions,
  LogFunction,
  PolicyOptions,
  RedeliveryOptions,
  UserOptions,
} from './options.js';
