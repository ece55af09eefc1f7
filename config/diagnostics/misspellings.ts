import type { Findings } from './findings.js';

/** Maps the misspellings found in tutorials and older schemas to the correct names. */
export const MISSPELLINGS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    advisdoryForFastProducers: 'advisoryForFastProducers',
    doOptimizeMessageStorage: 'doOptimzeMessageStorage',
    fixedSizeSubscriptionRecoveryPolicy: 'fixedSizedSubscriptionRecoveryPolicy',
    ignoreMissingJournalFiles: 'ignoreMissingJournalfiles',
    inactiveTimoutBeforeGC: 'inactiveTimeoutBeforeGC',
    kahadb: 'kahaDB',
    MessageEvictionStrategy: 'messageEvictionStrategy',
    PendingDurableSubscriberMessageStoragePolicy: 'pendingDurableSubscriberPolicy',
    PendingMessageLimitStrategy: 'pendingMessageLimitStrategy',
    PendingQueueMessageStoragePolicy: 'pendingQueuePolicy',
    PendingSubscriberMessageStoragePolicy: 'pendingSubscriberPolicy',
    timestampingBrokerPlugin: 'timeStampingBrokerPlugin',
    'wireFormat.maxInactivityDurationInitialDelay': 'wireFormat.maxInactivityDurationInitalDelay',
  }),
);

/** Corrects a well-known misspelling, with a warning, if the correct name is among the `known` names. */
export function correctMisspelling<Node extends { readonly name: string; readonly line: number }>(
  node: Node,
  known: readonly string[],
  findings: Findings,
): Node {
  const name = MISSPELLINGS.get(node.name);
  if (name === undefined || !known.includes(name)) return node;
  findings.warn(node.line, `${node.name} is taken to mean ${name}; use that spelling`);
  return { ...node, name };
}
