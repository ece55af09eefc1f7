import assert from 'node:assert/strict';
import { numbers, type Client, type Consumer, type SendOptions } from '../client.js';
import { afterRestart, colored, drain, connectConsumer, QUEUE, scenario } from './support.js';

function inGroup(groupId: string, groupSequence = 0): SendOptions {
  return { headers: { groupId, groupSequence } };
}

/** The first letter of each text is its group. */
async function sendGrouped(client: Client, ...texts: string[]) {
  for (const text of texts) await client.send(QUEUE, text, inGroup(text.charAt(0)));
}

/** A star marks `JMSXGroupFirstForConsumer`. */
function marked({ received }: Consumer) {
  return received.map(({ text, startsGroup }) => (startsGroup ? `${text}*` : text)).join(' ');
}

scenario('a group stays with one consumer, and a new one goes to whoever has fewest', {}, async (client, rig) => {
  const first = await connectConsumer(rig, QUEUE);
  await sendGrouped(client, 'a1', 'b1');
  const second = await connectConsumer(rig, QUEUE);
  await sendGrouped(client, 'a2', 'c1', 'd1', 'c2', 'e1', 'b2');
  assert.deepEqual([marked(first), marked(second)], ['a1* b1* a2 e1* b2', 'c1* d1* c2']);
});

scenario('a negative sequence goes to the owner and frees the group', {}, async (client, rig) => {
  const [owner, other] = [await connectConsumer(rig, QUEUE, { prefetch: 1 }), await connectConsumer(rig, QUEUE)];
  await sendGrouped(client, 'a1');
  await client.send(QUEUE, 'end', inGroup('a', -1));
  await sendGrouped(client, 'a2', 'a3');
  assert.equal(marked(other), '');
  await owner.acknowledge('a1');
  assert.deepEqual([marked(owner), marked(other)], ['a1* end', 'a2* a3']);
});

scenario('sequence 1 assigns the group afresh', {}, async (client, rig) => {
  const [owner, other] = [await connectConsumer(rig, QUEUE), await connectConsumer(rig, QUEUE)];
  for (const [text, sequence] of [
    ['a', 1],
    ['b', 2],
    ['c', 1],
    ['d', 2],
  ] as const)
    await client.send(QUEUE, text, inGroup('g', sequence));
  assert.deepEqual([marked(owner), marked(other)], ['a* b', 'c* d']);
});

scenario("sequence 1 does not overtake what waits of the group's last run", {}, async (client, rig) => {
  const [owner, other] = [await connectConsumer(rig, QUEUE, { prefetch: 1 }), await connectConsumer(rig, QUEUE)];
  for (const [text, sequence] of [
    ['a', 1],
    ['b', 2],
    ['c', 1],
  ] as const)
    await client.send(QUEUE, text, inGroup('g', sequence));
  assert.equal(marked(other), '');
  await drain(owner);
  assert.deepEqual([...owner.texts, ...other.texts], ['a', 'b', 'c']);
});

scenario('a leaving consumer frees its groups, in order, and a restart forgets all owners', {}, async (client, rig) => {
  const [owner, heir] = [await connectConsumer(rig, QUEUE, { prefetch: 2 }), await connectConsumer(rig, QUEUE)];
  await sendGrouped(client, 'a1', 'a2', 'a3');
  await owner.close();
  assert.equal(marked(heir), 'a1* a2 a3');
  await heir.acknowledge('a1');
  assert.equal(marked(await (await afterRestart(rig)).consume(QUEUE)), 'a2* a3');
});

scenario("a full owner's backlog hides no other group", {}, async (client, rig) => {
  const [owner, other] = [await connectConsumer(rig, QUEUE, { prefetch: 1 }), await connectConsumer(rig, QUEUE)];
  await client.send(QUEUE, numbers(0, 2500), inGroup('a'));
  await sendGrouped(client, 'b1');
  assert.deepEqual([marked(owner), marked(other)], ['0*', 'b1*']);
});

scenario('more than 1024 groups keep their owners', {}, async (client, rig) => {
  const consumers = [
    await connectConsumer(rig, QUEUE, { prefetch: 5000 }),
    await connectConsumer(rig, QUEUE, { prefetch: 5000 }),
  ];
  const ids = numbers(0, 2100);
  for (const id of [...ids, ...ids.toReversed()]) client.submitOneWay(client.sendOf(QUEUE, id, inGroup(id)));
  await rig.settle();
  for (const { texts } of consumers) assert.deepEqual([texts.length, new Set(texts).size], [2100, 1050]);
});

scenario('an exclusive consumer takes over groups that had an owner', {}, async (client, rig) => {
  const owner = await connectConsumer(rig, QUEUE, { prefetch: 1 });
  await sendGrouped(client, 'a1', 'a2');
  const exclusive = await connectConsumer(rig, QUEUE, { exclusive: true });
  await sendGrouped(client, 'a3');
  assert.deepEqual([marked(owner), marked(exclusive)], ['a1*', 'a2* a3']);
});

scenario(
  'a group goes to whoever can take its first message, not to a selector that matches a later one',
  {},
  async (client, rig) => {
    const [picky, plain] = [
      await connectConsumer(rig, QUEUE, { selector: "color = 'red'" }),
      await connectConsumer(rig, QUEUE),
    ];
    for (const color of ['blue', 'red'])
      client.submitOneWay(client.sendOf(QUEUE, color, { ...inGroup('g'), ...colored(color) }));
    await rig.settle();
    assert.deepEqual([marked(picky), marked(plain)], ['', 'blue* red']);
  },
);

scenario('groups keep their order while consumers come and go', {}, async (client, rig) => {
  const consumed: string[] = [];
  const seats = [];
  for (const prefetch of [1, 2, 5])
    seats.push({ prefetch, consumer: await connectConsumer(rig, QUEUE, { prefetch }), done: 0 });
  const sent = numbers(0, 150).map((n) => `${'abcde'.charAt(rig.random(5))}${n}`);
  const waiting = [...sent];
  for (let turn = 0; consumed.length < sent.length; turn++) {
    assert.ok(turn < 5000, 'messages are stuck');
    const next = waiting.shift();
    if (next)
      client.submitOneWay(client.sendOf(QUEUE, next, { ...inGroup(next.charAt(0)), persistent: rig.random(2) === 0 }));
    const seat = seats[rig.random(seats.length)];
    assert.ok(seat);
    const text = seat.consumer.texts[seat.done];
    if (rig.random(20) === 0) {
      await seat.consumer.close();
      Object.assign(seat, { consumer: await connectConsumer(rig, QUEUE, { prefetch: seat.prefetch }), done: 0 });
    } else if (text !== undefined) {
      consumed.push(text);
      seat.done++;
      seat.consumer.client.submitOneWay(seat.consumer.acknowledgementOf(text));
    }
    await rig.step();
  }
  const byGroup = (texts: string[]) => texts.toSorted((a, b) => a.charCodeAt(0) - b.charCodeAt(0));
  assert.deepEqual(byGroup(consumed), byGroup(sent));
});
