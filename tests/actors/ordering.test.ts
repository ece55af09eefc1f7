import assert from 'node:assert/strict';
import { Consumer, numbers, type Command } from './client.js';
import { stepUntil, contentsAfterRestart, testInAnyOrder } from './scenarios.js';

const [A, B, T] = ['queue://A', 'queue://B', 'topic://T'] as const;

testInAnyOrder(
  'no send, acknowledgement or commit is confirmed, and nothing delivered, before the sync',
  async (rig) => {
    const [sender, acknowledger, committer] = [await rig.connect(), await rig.connect(), await rig.connect()];
    const consumer = await acknowledger.consume(A);
    await sender.send(A, 'old');
    await committer.call({ kind: 'begin', transaction: 'tx', mayRepeat: false });
    await committer.send(A, 'committed', { transaction: 'tx' });
    rig.isStoreHeld = true;
    const answers = [
      sender.ask(sender.sendOf(A, 'sent')),
      acknowledger.ask(consumer.acknowledgementOf('old')),
      committer.ask({ kind: 'commit', transaction: 'tx', awaited: true }),
    ];
    await rig.advance(60_000);
    assert.deepEqual(
      answers.map(({ failure }) => failure),
      [undefined, undefined, undefined],
    );
    assert.deepEqual(consumer.texts, ['old']);
    rig.isStoreHeld = false;
    await rig.settle();
    assert.deepEqual(
      answers.map(({ failure }) => failure),
      [null, null, null],
    );
  },
);

const SEQUELS: Record<string, (consumer: Consumer) => Command> = {
  'the close of its consumer': (consumer) => ({ kind: 'removeConsumer', consumer, lastSeen: 'none' }),
  'the close of its connection': () => ({ kind: 'close', orderly: true, lastSeen: 'none' }),
  'a sync': () => ({ kind: 'sync' }),
  'a fence': () => ({ kind: 'createDestination', destination: 'temp-queue://reply' }),
};

for (const [name, sequelOf] of Object.entries(SEQUELS)) {
  for (const isAwaited of [true, false]) {
    const kind = isAwaited ? 'an awaited' : 'an unawaited';
    testInAnyOrder(`${kind} acknowledgement followed at once by ${name} is synced before any answer`, async (rig) => {
      const client = await rig.connect();
      await client.send(A, 'only');
      const consumer = await client.consume(A);
      const acknowledgement = consumer.acknowledgementOf('only');
      const answers = isAwaited ? [client.ask(acknowledgement)] : [];
      if (!isAwaited) client.submitOneWay(acknowledgement);
      answers.push(client.ask(sequelOf(consumer)));
      await stepUntil(rig, () => answers.some(({ failure }) => failure === null));
      assert.deepEqual(await contentsAfterRestart(rig, A), [[]]);
    });
  }

  testInAnyOrder(`the answer to ${name} covers the sends before it`, async (rig) => {
    const client = await rig.connect();
    const consumer = await client.consume(T);
    for (const queue of [A, B, A]) client.submitOneWay(client.sendOf(queue, 'm'));
    const answer = client.ask(sequelOf(consumer));
    await stepUntil(rig, () => answer.failure === null);
    assert.deepEqual(await contentsAfterRestart(rig, A, B), [['m', 'm'], ['m']]);
  });
}

testInAnyOrder('an acknowledgement that nobody awaits is stored within moments', async (rig) => {
  const client = await rig.connect();
  await client.send(A, 'only');
  client.submitOneWay((await client.consume(A)).acknowledgementOf('only'));
  await rig.advance(100);
  assert.deepEqual(await contentsAfterRestart(rig, A), [[]]);
});

testInAnyOrder('answers come in the order of their requests, refusals too', async (rig) => {
  const client = await rig.connect();
  const commands: Command[] = [
    client.sendOf(A, 'stored'),
    client.sendOf(T, 'fleeting', { persistent: false }),
    client.sendOf('temp-queue://absent', 'refused'),
    client.sendOf(A, 'stored too'),
    { kind: 'addProducer', id: 'ID:p:1:1', destinations: [B], windowSize: 0 },
    { kind: 'sync' },
    { kind: 'close', orderly: true, lastSeen: 'none' },
  ];
  const order: number[] = [];
  for (const [index, command] of commands.entries()) client.submit(command, () => order.push(index));
  await rig.settle();
  assert.deepEqual(order, [...commands.keys()]);
});

testInAnyOrder("a browse and a pull see their connection's earlier sends", async (rig) => {
  const client = await rig.connect();
  const puller = await client.consume(B, { prefetch: 0 });
  client.submitOneWay(client.sendOf(B, 'pulled'));
  await puller.pull(-1);
  assert.deepEqual([puller.texts, puller.emptyDispatches], [['pulled'], 0]);
  client.submitOneWay(client.sendOf(A, 'browsed'));
  assert.deepEqual((await client.consume(A, { browser: true })).texts, ['browsed']);
});

for (const destination of [T, 'topic://*'] as const) {
  testInAnyOrder(`a send made right after the answer to a subscription to ${destination} reaches it`, async (rig) => {
    const [producer, client] = [await rig.connect(), await rig.connect()];
    await producer.send(T, 'before');
    const consumer = new Consumer(client, [destination], {});
    client.submit({ kind: 'addConsumer', consumer, options: consumer.options }, () => {
      producer.submitOneWay(producer.sendOf(T, 'after', { persistent: false }));
    });
    await rig.settle();
    assert.deepEqual(consumer.texts, ['after']);
  });
}

testInAnyOrder("a topic confirms a send once its subscribers' shards have it", async (rig) => {
  const subscribers = [];
  for (let count = 0; count < 4; count++) subscribers.push(await (await rig.connect()).consume(T));
  const producer = await rig.connect();
  const answer = producer.ask(producer.sendOf(T, 'news', { persistent: false }));
  await stepUntil(rig, () => answer.failure === null);
  for (const { texts } of subscribers) assert.deepEqual(texts, ['news']);
});

testInAnyOrder('sends keep their order across delivery modes, new destinations and a commit', async (rig) => {
  const consumer = await (await rig.connect()).consume('queue://*');
  const client = await rig.connect();
  for (const text of numbers(0, 6)) client.submitOneWay(client.sendOf(A, text, { persistent: Number(text) % 2 === 0 }));
  client.submitOneWay({ kind: 'begin', transaction: 'tx', mayRepeat: false });
  client.submitOneWay(client.sendOf(A, '6', { transaction: 'tx' }));
  client.submitOneWay({ kind: 'commit', transaction: 'tx', awaited: false });
  await client.send(A, '7', { persistent: false });
  assert.deepEqual(consumer.texts, numbers(0, 8));
});
