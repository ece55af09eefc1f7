// Checks the memory account against the messages that the shards' objects really refer to.
import { Entry } from '../../../actors/backlog/entry.js';
import { COVERED_HOLDERS, REFERENCE_BYTES } from '../../../actors/system/memory-usage.js';
import { Message } from '../../../model/message/message.js';
import { SimulatedConsumer } from '../clients/simulated-consumer.js';
import type { Simulation } from '../simulation.js';
import { violated } from './violation.js';

/** These fields lead outside the shard's state, to the memory account itself, or to a browser's next message. */
const NOT_FOLLOWED = new Set([
  'platform',
  'clock',
  'link',
  'settings',
  'policy',
  'disk',
  'memory',
  'selector',
  'options',
  'reread',
]);

function* childrenOf(value: object) {
  if (value instanceof Map) for (const pair of value) yield* pair;
  else if (value instanceof Set || Array.isArray(value)) yield* value;
  else for (const [key, child] of Object.entries(value)) if (!NOT_FOLLOWED.has(key)) yield child;
}

function reachableFrom(root: object) {
  const found = new Set<object>([root]);
  for (const value of found) {
    if (value instanceof Message || value instanceof SimulatedConsumer || ArrayBuffer.isView(value)) continue;
    for (const child of childrenOf(value)) if (typeof child === 'object' && child !== null) found.add(child);
  }
  return [...found];
}

/** The broker must be quiescent. */
export function checkAccount({ broker, model, plan, coverage }: Simulation) {
  for (const system of broker.stages.systems) {
    const objects = reachableFrom(system);
    for (const entry of objects.filter((value) => value instanceof Entry)) {
      if (!entry.isGone && entry.loaded?.holders === 0)
        violated('counters', 'a backlog has a message that is not counted');
    }
    let held = 0;
    let cached = 0;
    for (const { holders, caches, size } of objects.filter((value) => value instanceof Message)) {
      if (holders > 0) held += size + Math.max(0, holders - COVERED_HOLDERS) * REFERENCE_BYTES;
      if (caches > 0) cached += size;
    }
    // A VM cursor is charged for messages that it has yet to load, and a failed write's messages are not reachable.
    const isExact = !plan.xml.includes('vmQueueCursor') && !model.hasStoreFailed;
    const { bytes } = system.memory;
    if (isExact ? held !== bytes : held > bytes)
      violated('counters', `a shard holds ${held} bytes, and counts ${bytes}`);
    const { budget } = system.backlogs;
    if (cached > budget.bytes)
      violated('counters', `caches hold ${cached} bytes, and their budget counts ${budget.bytes}`);
    if (isExact && held > 0) coverage.count('check: memory account');
  }
}
