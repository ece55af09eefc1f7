import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test, type TestContext } from 'node:test';
import type { BrokerOptions } from '../../broker/index.js';
import { readBrokerOptions, readTestBrokerOptions } from '../../broker/read-options.js';
import { parseConfiguration } from '../../config/configuration.js';
import { StartupError } from '../../model/errors.js';
import { digestPassword } from '../../model/support/passwords.js';
import { temporaryFolder } from '../support/broker-process.js';
import { recordingLog } from '../support/threaded-broker.js';

const settingsOf = (options?: BrokerOptions) => readBrokerOptions({ log: () => {}, ...options }).settings;
const addressesOf = (options?: BrokerOptions) =>
  settingsOf(options).connectors.map(({ protocol, host, port }) => `${protocol} ${host} ${port}`);

function problemsOf(options: unknown, read: (options: unknown) => unknown = readBrokerOptions) {
  try {
    read(options);
  } catch (error) {
    assert.ok(error instanceof StartupError, String(error));
    return error.message;
  }
  return assert.fail('the options were accepted');
}

function fileWith(t: TestContext, xml: string) {
  const file = join(temporaryFolder(t), 'activemq.xml');
  writeFileSync(file, xml);
  return file;
}

test('no options give one worker, a free port on loopback, the scheduler, and no files', () => {
  const { settings, workers } = readBrokerOptions(undefined);
  assert.deepEqual([workers, settings.persistent, settings.schedulerSupport], [1, false, true]);
  assert.deepEqual(addressesOf({ port: undefined }), ['openwire 127.0.0.1 0']);
});

test('options come to the same settings as the file that says the same', () => {
  const options: BrokerOptions = {
    name: 'shop',
    connectors: ['stomp://127.0.0.1:1234'],
    dataDirectory: 'some/folder',
    deleteAllMessagesOnStartup: true,
    advisorySupport: false,
    memoryLimit: '64 MB',
    storeLimit: 5000,
    tempLimit: '1gb',
    sendFailIfNoSpace: true,
    destinations: ['orders', 'topic://prices'],
    redeliveryPolicy: { maximumRedeliveries: 2, redeliveryDelay: 4000, useExponentialBackOff: true },
    policies: {
      'queue://a.>': { prioritizedMessages: true, memoryLimit: '1 mb', deadLetters: { prefix: 'DLQ.', expiration: 9 } },
      b: { deadLetters: { queue: 'dead', processExpired: false } },
      'topic://>': { pendingMessageLimit: 10, deadLetters: false },
    },
  };
  const xml = `
    <broker brokerName="shop" dataDirectory="some/folder" deleteAllMessagesOnStartup="true" advisorySupport="false" schedulerSupport="true">
      <transportConnectors><transportConnector uri="stomp://127.0.0.1:1234"/></transportConnectors>
      <systemUsage><systemUsage sendFailIfNoSpace="true">
        <memoryUsage><memoryUsage limit="64 mb"/></memoryUsage>
        <storeUsage><storeUsage limit="5000"/></storeUsage>
        <tempUsage><tempUsage limit="1 gb"/></tempUsage>
      </systemUsage></systemUsage>
      <destinations><queue physicalName="orders"/><topic physicalName="prices"/></destinations>
      <plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
        <redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="4000" useExponentialBackOff="true"/>
      </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>
      <destinationPolicy><policyMap><policyEntries>
        <policyEntry queue="a.>" prioritizedMessages="true" memoryLimit="1 mb"><deadLetterStrategy>
          <individualDeadLetterStrategy queuePrefix="DLQ." topicPrefix="DLQ." expiration="9"/>
        </deadLetterStrategy></policyEntry>
        <policyEntry queue="b"><deadLetterStrategy><sharedDeadLetterStrategy processExpired="false">
          <deadLetterQueue><queue physicalName="dead"/></deadLetterQueue>
        </sharedDeadLetterStrategy></deadLetterStrategy></policyEntry>
        <policyEntry topic=">">
          <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="10"/></pendingMessageLimitStrategy>
          <deadLetterStrategy><discarding/></deadLetterStrategy>
        </policyEntry>
      </policyEntries></policyMap></destinationPolicy>
    </broker>`;
  assert.deepEqual(settingsOf(options), parseConfiguration(xml, 'same.xml').settings);
});

test('text is taken as it is', () => {
  const password = ' ENC(${secret}) <&> ';
  const { authentication } = settingsOf({ users: [{ username: '${me}', password }] });
  assert.deepEqual(authentication?.users, [
    { userName: '${me}', groups: [], passwordDigest: digestPassword(password) },
  ]);
});

test('a host may be IPv6, and there may be no connector without a warning', () => {
  assert.deepEqual(addressesOf({ host: '::1', port: 5 }), ['openwire ::1 5']);
  const { log, records } = recordingLog();
  assert.deepEqual([addressesOf({ connectors: [], log }), records], [[], []]);
});

for (const [options, problem] of [
  [{ prot: 1 }, /^options\.prot is unknown; did you mean port\?$/],
  [
    { policies: { 'a.>': { deadLetter: false } } },
    /^options\.policies\["a\.>"\]\.deadLetter is unknown; did you mean deadLetters\?$/,
  ],
  ['activemq.xml', /^options must be a plain object$/],
  [null, /^options must be a plain object$/],
  [{ port: 70_000 }, /^options\.port must be a whole number from 0 to 65535$/],
  [{ workers: 0 }, /^options\.workers must be a whole number from 1 to 32$/],
  [{ name: '' }, /^options\.name cannot be ""/],
  [{ host: 'a b' }, /^options\.host cannot be/],
  [{ memoryLimit: 'lots' }, /^options\.memoryLimit cannot be "lots"; it must be a size/],
  [{ persistent: {} }, /^options\.persistent cannot be of type object$/],
  [{ log: console }, /^options\.log must be a function$/],
  [{ destinations: 'a' }, /^options\.destinations must be an array$/],
  [{ policies: new Map() }, /^options\.policies must be a plain object$/],
  [{ policies: { a: { deadLetters: { queue: 'q', prefix: 'p' } } } }, /deadLetters has both queue and prefix/],
  [{ users: [{ username: 'ann' }] }, /^options\.users\[0\]: .* has no password/],
  [{ port: 1, connectors: [] }, /^options\.connectors takes the place of port and host/],
  [
    { connectors: ['tcp://127.0.0.1:1', 'stomp://127.0.0.1:1'] },
    /^options\.connectors\[1\]: options\.connectors\[0\] already listens/,
  ],
  [{ redeliveryPolicy: {}, schedulerSupport: false }, /^options\.redeliveryPolicy: .* needs the scheduler/],
  [{ configFile: 'a.xml', memoryLimit: 1 }, /^options\.memoryLimit cannot stand beside configFile/],
  [{ properties: {} }, /^options\.properties has no effect without configFile$/],
  [{ configFile: 'no such file.xml' }, /^no such file\.xml: cannot read the configuration/],
] as const) {
  test(`refused: ${problem.source}`, () => assert.match(problemsOf(options), problem));
}

test('every problem is listed at once', () => {
  assert.equal(problemsOf({ prot: 1, workers: 99, memoryLimit: 'lots' }).split('\n').length, 3);
});

test('a test broker takes a date, and nothing about ports or files', () => {
  assert.equal(readTestBrokerOptions({ now: new Date(5000) }).now, 5000);
  assert.match(problemsOf({ now: new Date(NaN) }, readTestBrokerOptions), /^options\.now must be/);
  assert.match(problemsOf({ port: 0 }, readTestBrokerOptions), /^options\.port is unknown/);
});

test('a file is read with its properties, its warnings are logged, and options say where it runs', (t) => {
  const configFile = fileWith(
    t,
    `<broker brokerName="\${site}" dataDirectory="theirs" useJmx="false">
      <transportConnectors><transportConnector uri="stomp://127.0.0.1:61613"/></transportConnectors>
    </broker>`,
  );
  const { log, records } = recordingLog();
  const summaryOf = (options: BrokerOptions) => {
    const all = { configFile, properties: { site: 'north' }, ...options };
    const { brokerName, persistent, dataDirectory, schedulerSupport } = settingsOf(all);
    return [brokerName, persistent, dataDirectory, schedulerSupport, addressesOf(all)];
  };
  assert.deepEqual(summaryOf({ log }), ['north', true, resolve('theirs'), false, ['stomp 127.0.0.1 61613']]);
  assert.match(records[0]?.text ?? '', /activemq\.xml:1: useJmx/);
  const changes = { name: 'south', persistent: false, dataDirectory: 'ours', port: 0 };
  assert.deepEqual(summaryOf(changes), ['south', false, resolve('ours'), false, ['openwire 127.0.0.1 0']]);
});
