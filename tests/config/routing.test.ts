import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertLines, assertRefused, broker, parse, withEntries, withPlugins } from './support.js';

function withVirtual(rules: string, attributes = '') {
  return broker(
    `<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>${rules}
    </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`,
    attributes,
  );
}

function forwardingTo(targets: string) {
  return withVirtual(`<compositeQueue name="A"><forwardTo>${targets}</forwardTo></compositeQueue>`);
}

function withRedelivery(map: string, attributes = 'schedulerSupport="true"') {
  const wrapped = `<redeliveryPolicyMap><redeliveryPolicyMap>${map}</redeliveryPolicyMap></redeliveryPolicyMap>`;
  return withPlugins(`<redeliveryPlugin fallbackToDeadLetter="false">${wrapped}</redeliveryPlugin>`, attributes);
}

test('reads the destinations to make, each once', () => {
  const xml = broker('<destinations><queue physicalName="A, B"/><topic name="A"/><queue name="B"/></destinations>');
  assert.deepEqual(parse(xml).settings.destinations, ['queue://A', 'queue://B', 'topic://A']);
});

test('configured interceptors replace the default virtual topic, which alone useVirtualTopics turns off', () => {
  const namesIn = (xml: string) => parse(xml).settings.virtualTopics.map(({ name }) => name);
  assert.deepEqual(namesIn(broker()), ['topic://VirtualTopic.>']);
  assert.deepEqual(namesIn(broker('', 'useVirtualTopics="false"')), []);
  assert.deepEqual(namesIn(forwardingTo('<queue name="B"/>')), []);
  assert.deepEqual(namesIn(withVirtual('<virtualTopic/>', 'useVirtualTopics="false"')), ['topic://>']);
});

test('reads virtual topics and composite destinations', () => {
  const { settings, warnings } = parse(
    withVirtual(`<virtualTopic name="EVENTS.>" prefix="Team.*." postfix=".in" selectorAware="true"/>
      <compositeTopic name="READINGS" forwardOnly="false" sendWhenNotMatched="true"><forwardTo>
        <filteredDestination selector="degrees &gt; 30" queue="HOT"/>
        <filteredDestination selector=" " topic="ANY"/>
        <queue physicalName="ALL,topic://ALL"/>
      </forwardTo></compositeTopic>`),
  );
  assert.deepEqual(warnings, []);
  assert.deepEqual(settings.virtualTopics, [
    { name: 'topic://EVENTS.>', prefix: 'Team.*.', postfix: '.in', selectorAware: true },
  ]);
  assert.deepEqual(settings.compositeDestinations, [
    {
      name: 'topic://READINGS',
      forwardOnly: false,
      sendWhenNotMatched: true,
      forwardTo: [
        { destination: 'queue://HOT', selector: 'degrees > 30' },
        { destination: 'topic://ANY', selector: null },
        { destination: 'queue://ALL', selector: null },
        { destination: 'topic://ALL', selector: null },
      ],
    },
  ]);
});

test('a composite destination with no target gets a warning', () => {
  assertLines(parse(forwardingTo('')).warnings, /drops every message/);
});

test('reads redelivery policies', () => {
  const { redeliveryPlugin } = parse(
    withRedelivery(`<redeliveryPolicyEntries>
        <redeliveryPolicy queue="RETRY.>" maximumRedeliveries="-1" useExponentialBackOff="true" backOffMultiplier="1.5"/>
      </redeliveryPolicyEntries>
      <defaultEntry><redeliveryPolicy/></defaultEntry>`),
  ).settings;
  const defaultPolicy = {
    maximumRedeliveries: 6,
    initialRedeliveryDelay: 1000,
    redeliveryDelay: 1000,
    useExponentialBackOff: false,
    backOffMultiplier: 5,
    maximumRedeliveryDelay: -1,
    useCollisionAvoidance: false,
    collisionAvoidancePercent: 15,
  };
  const policy = { ...defaultPolicy, maximumRedeliveries: -1, useExponentialBackOff: true, backOffMultiplier: 1.5 };
  assert.deepEqual(redeliveryPlugin, {
    fallbackToDeadLetter: false,
    sendToDlqIfMaxRetriesExceeded: true,
    entries: [{ destination: 'queue://RETRY.>', policy }],
    defaultPolicy,
  });
});

test('reads the plugins for statistics and for dropping dead letters, and leaves out those that only watch', () => {
  const { settings, warnings } = parse(
    withPlugins(`<discardingDLQBrokerPlugin dropAll="false" dropOnly=" A\\.[0-9]{3}  B.* "/>
      <loggingBrokerPlugin/><statisticsBrokerPlugin/>`),
  );
  assert.equal(settings.statisticsPlugin, true);
  assert.deepEqual(settings.discardingDlqPlugin, {
    dropAll: false,
    dropTemporaryQueues: true,
    dropTemporaryTopics: true,
    dropOnly: ['A\\.[0-9]{3}', 'B.*'],
    reportInterval: 1000,
  });
  assertLines(warnings, /^a\.xml:2: <loggingBrokerPlugin> is left out/);
});

test('a well-known misspelling has its meaning, with a warning, and does not go beside the right one', () => {
  const { settings, warnings } = parse(withEntries('<policyEntry queue="A" inactiveTimoutBeforeGC="5"/>'));
  assert.equal(settings.policyEntries[0]?.policy.inactiveTimeoutBeforeGC, 5);
  assertLines(warnings, /inactiveTimoutBeforeGC is taken to mean inactiveTimeoutBeforeGC/);
  const both = '<policyEntry queue="A" inactiveTimoutBeforeGC="5" inactiveTimeoutBeforeGC="6"/>';
  assertRefused(withEntries(both), /also given on line 1/);
});

test('a feature that Millrace lacks may be turned off, and not on', () => {
  assertLines(parse(broker('', 'useMirroredQueues="False"')).warnings, /useMirroredQueues .* no effect/);
  assertRefused(broker('', 'useMirroredQueues="true"'), /does not support useMirroredQueues="true", only false/);
});

const REFUSED: Record<string, [string, RegExp]> = {
  'a pattern to make': [broker('<destinations><queue name="A.*"/></destinations>'), /no wildcard/],
  'a pattern as a target': [forwardingTo('<topic name="A.>"/>'), /no wildcard/],
  'a temporary target': [forwardingTo('<queue name="temp-queue://A"/>'), /cannot name "temp-queue:\/\/A"/],
  'a bad selector': [forwardingTo('<filteredDestination\nselector="a =" queue="B"/>'), /:2: .*correct the selector/],
  'a filter with no target': [forwardingTo('<filteredDestination selector="a"/>'), /names no destination/],
  'a filter with two': [forwardingTo('<filteredDestination selector="a" queue="B" topic="C"/>'), /both queue and/],
  'mirrored queues': [broker('<destinationInterceptors><mirroredQueue/></destinationInterceptors>'), /compositeQueue/],
  'redelivery with no scheduler': [withRedelivery('', ''), /schedulerSupport="true"/],
  'a short redelivery delay': [
    withRedelivery('<defaultEntry><redeliveryPolicy redeliveryDelay="999"/></defaultEntry>'),
    /from 1000/,
  ],
  'a broken expression': [withPlugins('<discardingDLQBrokerPlugin dropOnly="A ("/>'), /"\(" is not a regular/],
  "an expression of Java's": [withPlugins('<discardingDLQBrokerPlugin dropOnly="\\p{Alpha}+"/>'), /as Java does/],
  'a plugin twice': [withPlugins('<statisticsBrokerPlugin/>\n<statisticsBrokerPlugin/>'), /:2: .*on line 1/],
  'a plugin in Java': [withPlugins('<bean class="com.example.Audit"/>'), /"com\.example\.Audit" is Java code/],
  'a replicated store': [
    broker('<persistenceAdapter><replicatedLevelDB/></persistenceAdapter>'),
    /a standby needs the store in PostgreSQL/,
  ],
};
for (const [what, [xml, problem]] of Object.entries(REFUSED)) {
  test(`refuses ${what}`, () => assertRefused(xml, problem));
}
