import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import type { Rig } from '../rig.js';
import { connectConsumer, reportOf, scenario } from './support.js';

async function prefetchAt(rig: Rig, destination: Destination) {
  return reportOf(await connectConsumer(rig, destination)).prefetch;
}

const ENTRIES = ['>', 'A.>', 'A.*', 'A.B', 'A.*.C', 'A.B.*'].map(
  (name, index) => `<policyEntry queue="${name}" queuePrefetch="${index + 1}"/>`,
);

for (const [order, entries] of [
  ['broad first', ENTRIES],
  ['narrow first', ENTRIES.toReversed()],
] as const) {
  scenario(
    `the name wins, then the narrower pattern, then the one that sorts first (${order})`,
    { policies: entries.join('') },
    async (_, rig) => {
      const expected = { Z: 1, A: 2, 'A.X.Y': 2, 'A.X': 3, 'A.B': 4, 'A.B.C': 5, 'A.B.D': 6 };
      for (const [name, prefetch] of Object.entries(expected))
        assert.equal(await prefetchAt(rig, `queue://${name}`), prefetch, name);
    },
  );
}

scenario(
  'an entry applies whole and to its own kind, and the default entry to the rest',
  {
    elements: `<destinationPolicy><policyMap>
    <policyEntries>
      <policyEntry queue="A.>" queuePrefetch="2" topicPrefetch="2"/>
      <policyEntry queue="A.B" prioritizedMessages="true"/>
    </policyEntries>
    <defaultEntry><policyEntry queuePrefetch="7" topicPrefetch="8"/></defaultEntry>
  </policyMap></destinationPolicy>`,
  },
  async (_, rig) => {
    assert.equal(await prefetchAt(rig, 'queue://A.B'), 1000);
    assert.equal(await prefetchAt(rig, 'queue://B'), 7);
    assert.equal(await prefetchAt(rig, 'topic://A.C'), 8);
    assert.equal(await prefetchAt(rig, 'queue://A.*'), 2);
  },
);

for (const [entries, expected] of [
  ['<policyEntry tempQueue="true" queuePrefetch="3"/><policyEntry tempTopic="true" topicPrefetch="4"/>', [3, 4, 1000]],
  ['<policyEntry queue=">" queuePrefetch="5"/><policyEntry topic=">" topicPrefetch="6"/>', [1000, 32_767, 5]],
] as const) {
  scenario(`temporary destinations are matched separately: ${entries}`, { policies: entries }, async (_, rig) => {
    const found = [];
    for (const destination of ['temp-queue://x', 'temp-topic://x', 'queue://x'] as const) {
      const owner = await rig.connect();
      await owner.call({ kind: 'createDestination', destination });
      found.push(reportOf(await owner.consume(destination)).prefetch);
    }
    assert.deepEqual(found, expected);
  });
}

scenario("a wildcard is no way into another connection's temporary destinations", {}, async (client, rig) => {
  await client.call({ kind: 'createDestination', destination: 'temp-queue://x' });
  for (const pattern of ['temp-queue://>', 'temp-topic://*'] as const) {
    await assert.rejects(connectConsumer(rig, pattern), { code: 'destination-invalid' });
  }
  await client.send('temp-queue://x', 'private');
  assert.deepEqual((await client.consume('temp-queue://x')).texts, ['private']);
});
