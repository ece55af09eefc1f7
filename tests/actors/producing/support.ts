import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import type { Answer, Client, SendOptions } from '../client.js';
import type { Rig, RigOptions } from '../rig.js';

export const KB = 1024;
export const TRANSIENT = { persistent: false } as const;
export const BEGIN = { kind: 'begin', transaction: 'tx', mayRepeat: false } as const;
export const COMMIT = { kind: 'commit', transaction: 'tx', awaited: true } as const;
export const ROLLBACK = { kind: 'rollback', transaction: 'tx' } as const;

export const CURSORS = {
  store: cursors('storeCursor', 'fileCursor', 'storeDurableSubscriberCursor'),
  file: cursors('fileQueueCursor', 'fileCursor', 'fileDurableSubscriberCursor'),
  vm: cursors('vmQueueCursor', 'vmCursor', 'vmDurableCursor'),
};

export interface Limits {
  memory?: string;
  store?: string;
  temp?: string;
  /** Attributes of `<systemUsage>`. */
  usage?: string;
  /** Attributes of the one policy, for every destination. */
  policy?: string;
  cursor?: keyof typeof CURSORS;
}

function cursors(queue: string, subscriber: string, durable: string) {
  return `<pendingQueuePolicy><${queue}/></pendingQueuePolicy>
    <pendingSubscriberPolicy><${subscriber}/></pendingSubscriberPolicy>
    <pendingDurableSubscriberPolicy><${durable}/></pendingDurableSubscriberPolicy>`;
}

export function systemUsage({ memory, store, temp, usage = '' }: Limits) {
  const limits = Object.entries({ memoryUsage: memory, storeUsage: store, tempUsage: temp })
    .filter(([, limit]) => limit !== undefined)
    .map(([name, limit]) => `<${name}><${name} limit="${limit}"/></${name}>`);
  return `<systemUsage><systemUsage ${usage}>${limits.join('')}</systemUsage></systemUsage>`;
}

/** A message with a short text counts for just over 1 kb, so a limit of "5 kb" lets five in. */
export function withLimits(limits: Limits) {
  const { policy = '', cursor = 'store' } = limits;
  const entry = `<defaultEntry><policyEntry ${policy}>${CURSORS[cursor]}</policyEntry></defaultEntry>`;
  const elements = `<destinationPolicy><policyMap>${entry}</policyMap></destinationPolicy>${systemUsage(limits)}`;
  return { elements } satisfies RigOptions;
}

/** A synchronous send that may have to wait. */
export async function trySend(client: Client, destination: Destination, text: string, options: SendOptions = {}) {
  const answer = client.ask(client.sendOf(destination, text, { awaited: true, ...options }));
  await client.rig.settle();
  return answer;
}

export function outcomeOf({ failure }: Answer) {
  if (failure === undefined) return 'waiting';
  return failure === null ? 'accepted' : failure.code;
}

/** Sends "0", "1" and so on until a send is not accepted. Returns the number accepted and the last answer. */
export async function fill(client: Client, destination: Destination, options: SendOptions = {}) {
  for (let accepted = 0; accepted < 1000; accepted++) {
    const last = await trySend(client, destination, String(accepted), options);
    if (last.failure !== null) return { accepted, last };
  }
  return assert.fail('no limit was met');
}

/** The report of the queue or topic itself, rather than of a durable subscription. */
export function destinationReport(rig: Rig, destination: Destination) {
  for (const report of rig.reports()) {
    const isOwn = report.kind === 'topic' || (report.kind === 'backlog' && report.subscription === null);
    if (isOwn && report.destination === destination) return report;
  }
  return assert.fail(`there is no ${destination}`);
}

export function limitsMetAt(rig: Rig, destination: Destination) {
  return destinationReport(rig, destination).blocked.map(({ limit }) => limit);
}

export function usageOf({ memoryBytes, store, overflow }: Rig) {
  return { memory: memoryBytes, store: store.liveBytes, temp: overflow.usedBytes };
}

export const NO_USAGE = { memory: 0, store: 0, temp: 0 };
