import type { Findings } from './findings.js';

/** Spellings that circulate in tutorials and in older schemas, by the one name that each can mean. */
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

/** Puts a well-known misspelling right, with a warning, if what it means is among the `known` names. */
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
