import assert from 'node:assert/strict';
import { test } from 'node:test';
import { threadOf } from '../../../actors/system/address.js';
import { numbers } from '../client.js';
import { Rig } from '../rig.js';

function homesOf({ systems: [system] }: Rig) {
  return [...(system?.routes.values() ?? [])].map(({ address }) => threadOf(address));
}

test("a connection's first destinations live beside it, and its later ones are spread", async () => {
  const rig = await Rig.start({ shards: 4 });
  const client = await rig.connect('maker', 2);
  for (const name of numbers(0, 24)) await client.send(`queue://${name}`, 'a');
  assert.deepEqual(homesOf(rig).slice(0, 4), [2, 2, 2, 2]);
  assert.equal(new Set(homesOf(rig).slice(4)).size, 4);
});

test('a shard that has all the connections does not get all the destinations', async () => {
  const rig = await Rig.start({ shards: 2 });
  for (const name of numbers(0, 200)) await (await rig.connect(name, 1)).send(`queue://${name}`, 'a');
  assert.ok(homesOf(rig).filter((shard) => shard === 0).length >= 60);
});
