// The public API of `millrace/testing`.
export { StartupError } from '../../model/errors.js';
export type { TestBrokerOptions } from '../options.js';
export { startTestBroker, type TestBroker, type TestClock } from './test-broker.js';
