import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { connect, createPool, UsageError } from '../../client/index.js';
import { parsedDestinationOf } from '../../client/options/destination.js';
import { settingsOf } from '../../client/options/settings.js';
import { parseUrl } from '../../client/options/url.js';

const settingsIn = (url: string) => settingsOf(...parseUrl(url).levels);

test('URLs are read in the forms that Java takes', () => {
  const labelsOf = (url: string) => parseUrl(url).addresses.map(({ label }) => label);
  for (const url of [
    'failover:(tcp://a:1,ssl://b:2)',
    ' failover://( tcp://a:1?keepAlive=true , SSL://b:2/ )?randomize=FALSE\r\n',
    'failover:tcp://a:1,ssl://b:2?timeout=5',
  ]) {
    assert.deepEqual(labelsOf(url), ['tcp://a:1', 'ssl://b:2']);
  }
  assert.equal(parseUrl('nio+ssl://[::1]:7').addresses[0]?.host, '::1');
  assert.equal(parseUrl('failover:(tcp://a:1)?reconnectDelayExponent=1.5').failover?.backOffMultiplier, 1.5);
});

test("an address's own options win over the nested ones", () => {
  const url = 'failover:(tcp://a:1?wireFormat.version=9,tcp://b:1)?nested.wireFormat.version=10&nested.keepAlive=true';
  assert.deepEqual(
    parseUrl(url).addresses.map(({ offer, keepAlive }) => [offer.version, keepAlive]),
    [
      [9, true],
      [10, true],
    ],
  );
});

test('typed options win over the URL, one by one', () => {
  const url =
    'tcp://a:1?jms.redeliveryPolicy.maximumRedeliveries=2&jms.redeliveryPolicy.redeliveryDelay=3&jms.sendTimeout=4';
  const typed = { redeliveryPolicy: { redeliveryDelay: 5 }, sendTimeout: undefined };
  const { redeliveryPolicy, sendTimeout } = settingsOf(...parseUrl(url).levels, typed);
  assert.deepEqual([redeliveryPolicy.maximumRedeliveries, redeliveryPolicy.redeliveryDelay, sendTimeout], [2, 5, 4]);
});

test('credentials may stand before the host, or be options', () => {
  for (const url of ['tcp://me:p%40:w@a:1', 'failover:(tcp://a:1)?jms.userName=me&jms.password=p%40:w']) {
    const { username, password } = settingsIn(url);
    assert.deepEqual([username, password], ['me', 'p@:w']);
  }
  assert.throws(() => parseUrl('failover:(tcp://me:1@a:1,tcp://you:2@b:1)'), /give them once/);
});

test('an unknown option names the nearest, at every level', async () => {
  const unknown = (nearest: string) => ({ code: 'option-invalid', message: new RegExp(`did you mean ${nearest}\\?`) });
  assert.throws(() => parseUrl('tcp://a:1?jms.useAsynSend=true'), unknown('jms.useAsyncSend'));
  assert.throws(() => parseUrl('tcp://a:1?useAsyncSend=true'), unknown('jms.useAsyncSend'));
  assert.throws(() => parseUrl('tcp://a:1?jms.prefetchPolicy.al=1'), unknown('jms.prefetchPolicy.all'));
  assert.throws(() => parseUrl('failover:(tcp://a:1)?randomise=true'), unknown('randomize'));
  assert.throws(() => parseUrl('failover:(tcp://a:1)?wireFormat.version=9'), unknown('nested.wireFormat.version'));
  assert.throws(() => parsedDestinationOf('a?consumer.prefetch=1'), unknown('consumer.prefetchSize'));
  await assert.rejects(connect('vm://none', { userName: 'x' } as never), unknown('username'));
  await assert.rejects(
    connect('vm://none', { prefetchPolicy: { queue: 1 } } as never),
    unknown('prefetchPolicy.queuePrefetch'),
  );
  assert.throws(() => parseUrl('tcp://a:1?__proto__.x=1&constructor=2'), { code: 'option-invalid' });
});

test('a wrong value says what is expected', async () => {
  assert.throws(() => parseUrl('tcp://a:1?jms.useAsyncSend=yes'), /jms.useAsyncSend of the URL must be true or false/);
  assert.throws(() => parseUrl('tcp://a:1?jms.sendTimeout='), /must be a number from 0 up/);
  assert.throws(() => parsedDestinationOf('a?consumer.priority=128'), /from 0 to 127/);
  await assert.rejects(connect('vm://none', { producerWindowSize: NaN }), /whole number/);
  assert.throws(() => createPool('vm://none', { clientId: 'one', maxConnections: 2 }), /must be 1/);
});

test("Java's tuning options are taken with one warning", (t) => {
  const warn = t.mock.method(process, 'emitWarning', () => {});
  parseUrl('tcp://a:1?jms.watchTopicAdvisories=false');
  parseUrl('tcp://a:1?jms.watchTopicAdvisories=false');
  assert.deepEqual(
    warn.mock.calls.map((call) => call.arguments[0]),
    ['The option jms.watchTopicAdvisories has no effect in this client'],
  );
  parseUrl('failover:(tcp://a:1?soLinger=0)?jms.trustedPackages=a,b&nested.wireFormat.maxFrameSizeEnabled=true');
  assert.equal(warn.mock.callCount(), 4);
});

test('no error repeats a password, however badly it is escaped', async () => {
  for (const url of [
    'http://me:hunter2@a:1',
    'tcp://me:hunter2@a',
    'tcp://me:1?hunter2@a:1',
    'tcp://me:hunter2%@a:1',
    'tcp://a:1?jms.password=x&hunter2',
    'tcp://a:1?jms.pasword=hunter2',
    'failover:(tcp://me:x,hunter2@a:1)',
    'failover:(tcp://me:hunter2@a:1',
    'vm://me:hunter2@none',
  ]) {
    assert.doesNotMatch(
      inspect(
        await connect(url).then(
          () => assert.fail(url),
          (error) => error,
        ),
      ),
      /hunter2/,
    );
  }
});

test('what is no URL is refused', () => {
  for (const url of [
    '',
    'localhost:61616',
    'tcp://a',
    'tcp://a:0',
    'tcp://a:70000',
    'failover:()',
    'vm://',
    undefined,
  ]) {
    assert.throws(() => parseUrl(url), { name: 'UsageError', code: 'url-invalid' });
  }
});

test('destinations', () => {
  assert.deepEqual(parsedDestinationOf(' orders?consumer.selector=a%3D1+AND+b ').consumer, { selector: 'a=1 AND b' });
  assert.deepEqual(parsedDestinationOf('orders').wire, { kind: 'Queue', name: 'orders' });
  assert.deepEqual(parsedDestinationOf('topic://a, b,queue://c').wire, { kind: 'Topic', name: 'a,b,queue://c' });
  for (const text of ['', 'queue://', 'queu://a', 'Topic://a', 'a,tpic://b', 'x'.repeat(5000), undefined as never]) {
    assert.throws(
      () => parsedDestinationOf(text),
      (error) => error instanceof UsageError && error.code === 'destination-invalid',
    );
  }
});
