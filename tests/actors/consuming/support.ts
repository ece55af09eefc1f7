import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { ConsumerOptions } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination/destination.js';
import type { Client, Consumer, SendOptions } from '../client.js';
import { Rig, type RigOptions } from '../rig.js';

export const QUEUE = 'queue://Q';
export const TOPIC = 'topic://T';
export const DLQ = 'queue://ActiveMQ.DLQ';

const LAYOUTS = [
  { shards: 1, seed: 1 },
  { shards: 2, seed: 2 },
  { shards: 3, seed: 3 },
  { shards: 4, seed: 4 },
  { shards: 4, seed: 5 },
];

/** A test that runs on a fresh broker for each of several shard counts and orders of mail. */
export function scenario(name: string, options: RigOptions, run: (client: Client, rig: Rig) => Promise<void>) {
  void test(name, async () => {
    for (const layout of LAYOUTS) {
      const rig = await Rig.start({ ...layout, ...options });
      try {
        await run(await rig.connect('main'), rig);
      } catch (cause) {
        throw new Error(`failed with ${JSON.stringify(options.shards ?? layout.shards)} shards, seed ${layout.seed}`, {
          cause,
        });
      }
    }
  });
}

/** One policy for every queue and topic. */
export function policy(attributes: string, children = ''): RigOptions {
  const entry = `<defaultEntry><policyEntry ${attributes}>${children}</policyEntry></defaultEntry>`;
  return { elements: `<destinationPolicy><policyMap>${entry}</policyMap></destinationPolicy>` };
}

/** A consumer on a connection of its own. */
export async function connectConsumer(
  rig: Rig,
  destinations: Destination | Destination[],
  options: Partial<ConsumerOptions> = {},
) {
  return (await rig.connect()).consume(destinations, options);
}

/** The main client, connected to the broker as it comes back from a kill. */
export async function afterRestart(rig: Rig, changes: RigOptions = {}) {
  return (await rig.restart(changes)).connect('main');
}

/** Leaves a durable subscription behind with no subscriber. */
export async function subscribeAndLeave(
  client: Client,
  topics: Destination | Destination[],
  options: Partial<ConsumerOptions> = {},
) {
  await (await client.consume(topics, { durableName: 'd', ...options })).close();
}

/** Acknowledges until no more messages arrive, and returns the text of every message received. */
export async function drain(consumer: Consumer) {
  for (let seen = 0; seen < consumer.received.length;) {
    seen = consumer.received.length;
    await consumer.acknowledge(consumer.texts[seen - 1] ?? '');
  }
  return consumer.texts;
}

export function poison(consumer: Consumer, text: string) {
  return consumer.acknowledge(text, { verdict: 'poisoned', first: 'only', cause: 'it broke' });
}

export function colored(color: string): SendOptions {
  return { properties: ['color', color] };
}

export function expiringIn(rig: Rig, milliseconds: number): SendOptions {
  return { expiration: rig.now + milliseconds };
}

export function redeliveryCounts(consumer: Consumer) {
  return consumer.received.map(({ redeliveries }) => redeliveries);
}

export function reportOf({ client, options }: Consumer) {
  const report = client.rig.reports().find((it) => it.kind === 'consumer' && it.id === options.id);
  assert.ok(report?.kind === 'consumer');
  return report;
}

export function backlogOf(rig: Rig, destination: Destination) {
  const report = rig.reports().find((it) => it.kind === 'backlog' && it.destination === destination);
  assert.ok(report?.kind === 'backlog');
  return report;
}
