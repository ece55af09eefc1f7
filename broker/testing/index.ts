// What `import … from 'millrace/testing'` gives.
export { StartupError } from '../../model/errors.js';
export type { TestBrokerOptions } from '../options.js';
export { startTestBroker, type TestBroker, type TestClock } from './test-broker.js';
