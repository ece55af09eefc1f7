import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test, type TestContext } from 'node:test';
import type { Address } from '../../../actors/system/address.js';
import type { Mail } from '../../../actors/system/mail.js';
import { SEGMENT_BYTES } from '../../../model/store/segment-reference.js';
import { NO_PRIORITY_LANE, type Page, type WriteBatch } from '../../../model/store/store-operations.js';
import { StoreDamagedError, type Store } from '../../../storage/store.js';
import { StoreStage } from '../../../workers/store/store-stage.js';
import * as op from '../helpers.js';

const [QUEUE, TOPIC, ANNS, BOBS] = [1, 2, 5, 6] as const;
const [SENDER, OTHER] = [64 as Address, 128 as Address];
const SHORT = Buffer.from('short');

/** A stage in front of the store. `afterStep` runs wherever the store's thread would take mail. */
export function stageOf(store: Store, afterStep = () => {}) {
  const replies: Extract<Mail, { kind: 'reply' }>[] = [];
  const stage = new StoreStage(store, {
    now: () => 0,
    after: () => ({ cancel: () => {} }),
    log: () => {},
    send: (_, mail) => replies.push(mail.kind === 'reply' ? mail : assert.fail()),
    exchangeMail: afterStep,
  });
  const post = (token: number, writeBatch: WriteBatch, from = SENDER) =>
    stage.receive({ kind: 'write', from, token, writeBatch, urgent: true, atomicGroup: null });
  const postRead = (token: number, backlog: number) => {
    const page = { backlog, lane: NO_PRIORITY_LANE, from: 1, to: 2 ** 40, maxMessages: 9, maxBytes: Infinity };
    stage.receive({ kind: 'read', from: SENDER, token, page });
  };
  const valueOf = (token: number) => {
    const reply = replies.findLast((one) => one.token === token) ?? assert.fail('no reply');
    return reply.failure === null ? reply.value : assert.fail(reply.failure.reason);
  };
  async function write(...writeBatch: WriteBatch) {
    post(0, writeBatch);
    await stage.run();
    return valueOf(0);
  }
  async function read(backlog: number) {
    postRead(0, backlog);
    await stage.run();
    return valueOf(0) as Page;
  }
  return { stage, post, postRead, valueOf, write, read, tokens: () => replies.map(({ token }) => token) };
}

/** A failed `deepEqual` would print megabytes. */
export function assertMessages({ messages }: Page, expected: readonly Buffer[]) {
  assert.deepEqual(
    messages.map((message) => expected.findIndex((one) => one.equals(message))),
    op.sequence(0, expected.length),
  );
}

async function hasSegments(store: Store, serial: number) {
  try {
    return (await (store.segments ?? assert.fail()).read(serial, 0, Buffer.alloc(1))) > 0;
  } catch (error) {
    if (error instanceof StoreDamagedError) return false;
    throw error;
  }
}

/** For a store that keeps long messages as segments. */
export function testSegmentContract(openEmpty: (t: TestContext) => Promise<Store>) {
  const long = randomBytes(SEGMENT_BYTES + 1);
  async function open(t: TestContext) {
    const store = await openEmpty(t);
    await store.commit([
      [op.createQueue(QUEUE), op.createTopic(TOPIC), op.createSubscription(3), op.createSubscription(4)],
      [op.createSubscriptionQueue(ANNS, 3, TOPIC), op.createSubscriptionQueue(BOBS, 4, TOPIC)],
    ]);
    return store;
  }

  test('other actors overtake a long message, and its own sender does not', async (t) => {
    const store = await open(t);
    const { post, postRead, stage, tokens, valueOf } = stageOf(store);
    post(1, [op.append(QUEUE, [long])]);
    post(2, [op.append(QUEUE, [SHORT])]);
    post(3, [op.append(TOPIC, ['t'], [ANNS])], OTHER);
    await stage.run();
    assert.deepEqual([tokens(), store.liveBytes], [[3, 1, 2], long.length + SHORT.length + 1]);

    postRead(4, QUEUE);
    post(5, [op.remove(QUEUE, [1, 2])]);
    post(6, [op.remove(ANNS, [1])], OTHER);
    await stage.run();
    assert.deepEqual(tokens().slice(3), [6, 4, 5]);
    // It was removed while it was being read.
    assertMessages(valueOf(4) as Page, [long, SHORT]);
    assert.deepEqual([store.liveBytes, await hasSegments(store, 1)], [0, false]);
  });

  test("a topic's long message is stored once, until the last subscription lets go", async (t) => {
    const store = await open(t);
    const { write, read } = stageOf(store);
    await write(op.append(TOPIC, [long], [ANNS, BOBS]));
    await write(op.remove(ANNS, [1]));
    assertMessages(await read(BOBS), [long]);
    assert.deepEqual([await op.lanesOf(store, BOBS), store.liveBytes], [op.unranked(1, long.length, 1), long.length]);
    await write({ op: 'deleteSubscription', id: 4 });
    assert.deepEqual([store.liveBytes, await hasSegments(store, 1)], [0, false]);
  });

  test('a resend, a refused write batch and a deleted queue leave no segments', async (t) => {
    const store = await open(t);
    const { write, stage } = stageOf(store);
    await write({ ...op.send(QUEUE, 'p', [1]), messages: [long] });
    assert.deepEqual(await write({ ...op.resend(QUEUE, 'p', [1]), messages: [long] }), [{ first: 0, resent: [0] }]);
    const atomicGroup = { id: 1, parts: 2 };
    stage.receive({
      kind: 'write',
      from: SENDER,
      token: 1,
      writeBatch: [op.append(QUEUE, [long])],
      urgent: true,
      atomicGroup,
    });
    await stage.run();
    const kept = async () => [await hasSegments(store, 1), await hasSegments(store, 2), await hasSegments(store, 3)];
    assert.deepEqual(await kept(), [true, false, true]);
    stage.receive({ kind: 'skipGroupPart', atomicGroup, failure: { code: 'gone', reason: 'gone' } });
    await write({ op: 'deleteDestination', id: QUEUE });
    assert.deepEqual([await kept(), store.liveBytes], [[false, false, false], 0]);
  });

  test('a large write batch stages long messages, and one that is given up leaves no segments', async (t) => {
    const store = await open(t);
    for (const isLast of [true, false]) {
      const { stage } = stageOf(store);
      stage.receive({
        kind: 'write',
        from: SENDER,
        token: 1,
        writeBatch: [],
        urgent: true,
        atomicGroup: null,
        hasPieces: true,
      });
      await stage.run();
      stage.receive({
        kind: 'writePiece',
        from: SENDER,
        token: 2,
        writeBatch: [op.append(QUEUE, [long, SHORT])],
        isLast,
      });
      await stage.run();
    }
    assert.ok(await hasSegments(store, 2));
    assertMessages(await stageOf(store).read(QUEUE), [long, SHORT]);
    assert.deepEqual([store.liveBytes, await hasSegments(store, 2)], [long.length + SHORT.length, false]);
  });

  test('a stop commits a long message that has been handed over', async (t) => {
    const store = await open(t);
    const { post, stage } = stageOf(store);
    post(1, [op.append(QUEUE, [long])]);
    await stage.stop();
    assertMessages(await stageOf(store).read(QUEUE), [long]);
  });
}
