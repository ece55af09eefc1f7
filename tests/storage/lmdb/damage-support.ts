import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';
import type { Destination } from '../../../model/destination/destination.js';
import { packEnvelope, unpackEnvelope } from '../../../model/message/envelope-codec.js';
import { NO_HEADERS } from '../../../model/message/envelope.js';
import { openLmdbStore } from '../../../storage/lmdb/lmdb-store.js';
import { PageFile } from '../../../storage/lmdb/pages/page-file.js';
import { walkTree } from '../../../storage/lmdb/pages/tree-walk.js';
import type { Store } from '../../../storage/store.js';
import * as op from '../helpers.js';

export const PAGE_BYTES = 4096;

export function packed(destination: Destination, text: string, bytes = 0) {
  const body = Buffer.from(`${text};`.padEnd(bytes));
  const times = { timestamp: 1, expiration: 0, brokerInTime: 1 };
  const content = { properties: null, bodyType: 'utf8', compressed: false, body, headers: NO_HEADERS } as const;
  const sender = { producerId: 'ID:test:1:1:1', sequence: 1, persistent: true, priority: 4 };
  return packEnvelope({ destination, ...sender, ...times, ...content }, body.length);
}

function textOf(message: Buffer) {
  return String(Buffer.from(unpackEnvelope(message).body ?? [])).split(';')[0];
}

/** Two queues, a topic with two subscriptions, jobs and a branch, after enough commits to leave old pages about. */
export async function makeBusyStore(folder: string) {
  const store = await openLmdbStore(folder);
  const subscribers = [op.createSubscription(4), op.createSubscription(5)];
  const subscriptionQueues = [op.createSubscriptionQueue(6, 4, 3), op.createSubscriptionQueue(7, 5, 3)];
  await store.commit([
    [op.createQueue(1), op.createQueue(2), op.createTopic(3), ...subscribers, ...subscriptionQueues],
  ]);
  for (let round = 0; round < 12; round++) {
    const first = 1 + 30 * round;
    const messages = (destination: Destination, count: number, bytes: number) =>
      op.sequence(1 + count * round, count).map((number) => packed(destination, `${destination} ${number}`, bytes));
    await store.commit([
      [op.append(1, messages('queue://q1', 30, 900)), op.remove(1, [first + 9, Math.max(first - 10, 20)])],
      [op.append(2, messages('queue://q2', 2, 6000)), op.remove(2, [round]), op.setRedeliveries(1, [first], [2])],
      [op.append(3, messages('topic://t3', 10, 200), [6, 7]), op.remove(6, op.sequence(1, 5 * round))],
      [op.addJobs([`job ${round}`, 1000 + round])],
    ]);
  }
  await store.commit([[op.prepareBranch(1), op.addBranchPart(1, op.branchPart(1, ['in doubt'], [2]))]]);
  await store.commit([[op.append(1, [packed('queue://q1', 'the last')]), op.remove(1, [3])]]);
  await store.close();
}

/** One line for each message that waits, with the id of its backlog, or `unclaimed`. */
export async function linesOf(store: Store) {
  const { destinations, subscriptionQueues, branches } = await store.catalog();
  const lines = (await op.jobIdsOf(store)).slice();
  for (const { parts } of branches) lines.push(...parts.flatMap(({ messages }) => messages.map(String)));
  for (const backlog of [...destinations, ...subscriptionQueues]) {
    const owner = 'destination' in backlog && backlog.destination.includes('Salvaged') ? 'unclaimed' : backlog.id;
    lines.push(...(await op.read(store, backlog.id)).messages.map((message) => `${owner}: ${textOf(message)}`));
  }
  return lines;
}

/** Whether any read lists a damaged message or job. */
export async function reportsDamage(store: Store) {
  const { destinations, subscriptionQueues } = await store.catalog();
  const everyJob = { from: { due: 0, serial: 0 }, until: Infinity, maxJobs: Infinity, maxBytes: Infinity };
  let count = (await store.readJobs(everyJob)).damaged.length;
  for (const { id } of [...destinations, ...subscriptionQueues]) count += (await op.read(store, id)).damaged.length;
  return count > 0;
}

export async function linesIn(folder: string) {
  const store = await openLmdbStore(folder);
  try {
    return await linesOf(store);
  } finally {
    await store.close();
  }
}

export function overwrite(file: string, offset: number, bytes: Uint8Array) {
  const handle = openSync(file, 'r+');
  writeSync(handle, bytes, 0, bytes.length, offset);
  closeSync(handle);
}

export function flipBitAt(file: string, offset: number, bit = 0) {
  overwrite(file, offset, Buffer.of(readFileSync(file).readUInt8(offset) ^ (1 << bit)));
}

export function zeroPage(file: string, page: number) {
  overwrite(file, page * PAGE_BYTES, Buffer.alloc(PAGE_BYTES));
}

/** The pages of the tree, in the order of their keys. */
export function pagesOf(file: string) {
  return PageFile.use(file, (pages) => {
    const { meta, problem } = pages.head;
    if (problem !== null) throw new Error(problem);
    const visits = [...walkTree(pages, { tree: meta.main, limits: meta })];
    return {
      meta,
      branches: visits.filter(({ leaf }) => leaf === null).map(({ number }) => number),
      leaves: visits.filter(({ leaf }) => leaf !== null).map(({ number }) => number),
    };
  });
}
