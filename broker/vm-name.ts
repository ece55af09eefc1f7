import { findBroker, registerBroker, type InProcessBroker } from '../client/in-process.js';
import type { ResolvedOptions } from './read-options.js';

/** ActiveMQ's default, which nearly every activemq.xml repeats, so several brokers may have this name by accident. */
const DEFAULT_NAME = 'localhost';

interface VmName {
  readonly name: string;
  readonly url: string;
  readonly release: () => void;
}

/** Throws a StartupError if the caller chose a name that another broker has. */
export function claimVmName({ settings, isNamed }: ResolvedOptions, broker: InProcessBroker): VmName {
  let name = settings.brokerName;
  if (!isNamed && name === DEFAULT_NAME) {
    for (let number = 2; findBroker(name) !== undefined; number++) name = `${DEFAULT_NAME}-${number}`;
  }
  return { name, url: `vm://${encodeURIComponent(name)}`, release: registerBroker(name, broker) };
}
