import { findBroker, registerBroker, type InProcessBroker } from '../client/in-process.js';
import type { ResolvedOptions } from './read-options.js';

/** ActiveMQ's, and that of nearly every activemq.xml, so several brokers have it without anyone having chosen it. */
const USUAL_NAME = 'localhost';

export interface VmName {
  readonly name: string;
  readonly url: string;
  readonly release: () => void;
}

/** Throws a StartupError if the name was chosen, and another broker has it. */
export function claimVmName({ settings, isNamed }: ResolvedOptions, broker: InProcessBroker): VmName {
  let name = settings.brokerName;
  if (!isNamed && name === USUAL_NAME) {
    for (let number = 2; findBroker(name) !== undefined; number++) name = `${USUAL_NAME}-${number}`;
  }
  return { name, url: `vm://${encodeURIComponent(name)}`, release: registerBroker(name, broker) };
}
