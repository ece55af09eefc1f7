import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DLQ, connectConsumer, poison, QUEUE } from '../consuming/support.js';
import { Rig } from '../rig.js';

const NOW = 1_000_000;

/** A timestamp and an expiration. */
type Times = [number, number];

const CASES: [what: string, attributes: string, sent: Times, delivered: Times][] = [
  ['a message from a slow clock is rescued', '', [1000, 1500], [NOW, NOW + 500]],
  ['one from a fast clock is brought forward', '', [NOW + 9000, NOW + 9500], [NOW, NOW + 500]],
  ['one that never expires is only stamped', '', [1000, 0], [NOW, 0]],
  ['one without a timestamp is left alone', 'zeroExpirationOverride="70"', [0, 0], [0, 0]],
  ['the ceiling cuts a long time to live', 'ttlCeiling="200"', [1000, 1500], [NOW, NOW + 200]],
  ['and leaves a short one', 'ttlCeiling="900"', [1000, 1500], [NOW, NOW + 500]],
  ['and gives none to a message that has none', 'ttlCeiling="200"', [1000, 0], [NOW, 0]],
  ['the override gives one', 'zeroExpirationOverride="70"', [1000, 0], [NOW, NOW + 70]],
  ['and replaces none', 'zeroExpirationOverride="70"', [1000, 1500], [NOW, NOW + 500]],
  ['the ceiling cuts the override', 'zeroExpirationOverride="70" ttlCeiling="30"', [1000, 0], [NOW, NOW + 30]],
  ['futureOnly rescues too', 'futureOnly="true"', [1000, 1500], [NOW, NOW + 500]],
  ['but brings nothing forward', 'futureOnly="true"', [NOW + 9000, NOW + 9500], [NOW + 9000, NOW + 9500]],
  ['not even for the ceiling', 'futureOnly="true" ttlCeiling="200"', [NOW - 1, NOW + 500], [NOW - 1, NOW + 500]],
];

async function connect(attributes: string) {
  const elements = `<plugins><timeStampingBrokerPlugin ${attributes}/></plugins>`;
  return (await Rig.start({ now: NOW, elements })).connect();
}

for (const [what, attributes, [timestamp, expiration], delivered] of CASES) {
  void test(`time stamping: ${what}`, async () => {
    const client = await connect(attributes);
    await client.send(QUEUE, 'timed', { timestamp, expiration });
    const { envelope } = (await client.consume(QUEUE)).find('timed').message;
    assert.deepEqual([envelope.timestamp, envelope.expiration], delivered);
  });
}

void test('a dead letter is not stamped again, and so gets no time to live', async () => {
  const client = await connect('zeroExpirationOverride="70"');
  await client.send(QUEUE, 'bad');
  await client.rig.advance(50);
  await poison(await client.consume(QUEUE), 'bad');
  const { envelope } = (await connectConsumer(client.rig, DLQ)).find('bad').message;
  assert.deepEqual([envelope.timestamp, envelope.expiration], [NOW, 0]);
});
