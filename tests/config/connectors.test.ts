import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, connectors, parse } from './support.js';

const MB = 1024 ** 2;
const ENDPOINT = { maximumConnections: 2 ** 31 - 1, maxFrameSize: 100 * MB, disableAsyncDispatch: false };

function listeningOn(...uris: string[]) {
  return `<broker>${connectors(...uris)}</broker>`;
}

function connectorOf(uri: string) {
  return parse(listeningOn(uri)).settings.connectors[0];
}

test("tcp and nio are OpenWire, with ActiveMQ's defaults", () => {
  for (const scheme of ['tcp', 'nio']) {
    assert.deepEqual(connectorOf(`${scheme}://0.0.0.0:61616`), {
      ...ENDPOINT,
      name: `${scheme}://0.0.0.0:61616`,
      protocol: 'openwire',
      host: '0.0.0.0',
      port: 61616,
      version: 12,
      tightEncodingEnabled: true,
      cacheEnabled: true,
      cacheSize: 1024,
      stackTraceEnabled: true,
      sizePrefixDisabled: false,
      tcpNoDelayEnabled: true,
      maxInactivityDuration: 30_000,
      maxInactivityDurationInitalDelay: 10_000,
    });
  }
});

test("stomp and stomp+nio are STOMP, with ActiveMQ's defaults", () => {
  for (const scheme of ['stomp', 'stomp+nio']) {
    assert.deepEqual(connectorOf(`${scheme}://[::1]:0`), {
      ...ENDPOINT,
      name: `${scheme}://[::1]:0`,
      protocol: 'stomp',
      host: '::1',
      port: 0,
      maxDataLength: 100 * MB,
      defaultHeartBeat: [0, 0],
      hbGracePeriodMultiplier: 1,
    });
  }
});

test('reads the OpenWire options', () => {
  const given = {
    version: 9,
    maxFrameSize: MB,
    tightEncodingEnabled: false,
    cacheEnabled: false,
    cacheSize: 512,
    stackTraceEnabled: false,
    sizePrefixDisabled: true,
    tcpNoDelayEnabled: false,
    maxInactivityDuration: 0,
    maxInactivityDurationInitalDelay: 5,
  };
  const query = Object.entries(given).map(([name, value]) => `wireFormat.${name}=${value}`);
  // Long URIs get broken over lines.
  assert.deepEqual(connectorOf(`tcp://localhost:1?maximumConnections=7&\n  ${query.join('&')}`), {
    ...connectorOf('tcp://localhost:1'),
    ...given,
    maximumConnections: 7,
  });
});

test('reads the STOMP options', () => {
  const query = 'transport.defaultHeartBeat=5000,0&transport.hbGracePeriodMultiplier=1.5&wireFormat.maxDataLength=99';
  assert.deepEqual(connectorOf(`stomp://localhost:1?${query}`), {
    ...connectorOf('stomp://localhost:1'),
    defaultHeartBeat: [5000, 0],
    hbGracePeriodMultiplier: 1.5,
    maxDataLength: 99,
  });
});

test("reads a connector's attributes", () => {
  const xml = listeningOn('tcp://localhost:1').replace('uri=', 'name="front" disableAsyncDispatch="true" uri=');
  assert.deepEqual(parse(xml).settings.connectors, [
    { ...connectorOf('tcp://localhost:1'), name: 'front', disableAsyncDispatch: true },
  ]);
});

test('a frame limit above 1 GiB is lowered, with a warning', () => {
  const { settings, warnings } = parse(listeningOn('tcp://localhost:1?wireFormat.maxFrameSize=9223372036854775807'));
  assert.equal(settings.connectors[0]?.maxFrameSize, 1024 * MB);
  assert.match(warnings.join(), /^a\.xml:1: wireFormat\.maxFrameSize is lowered to 1073741824 bytes/);
});

test('socket tuning is reported as having no effect', () => {
  assert.match(
    parse(listeningOn('tcp://localhost:1?transport.ioBufferSize=8192')).warnings.join(),
    /ioBufferSize.*no effect/,
  );
});

test('two connectors may share port 0, but no other', () => {
  assert.equal(parse(listeningOn('tcp://localhost:0', 'stomp://localhost:0')).settings.connectors.length, 2);
  assertRefused(listeningOn('tcp://localhost:1', 'stomp://localhost:1'), /:2: line 1 already listens on port 1/);
});

const REFUSED: Record<string, RegExp> = {
  'localhost:61616': /must be scheme:\/\/host:port/,
  'tcp://localhost': /must be scheme/,
  'tcp://localhost:65536': /must be scheme/,
  'tcp://::1:61616': /must be scheme/,
  'tcp://localhost:1/path': /must be scheme/,
  'tcp://localhost:${port}': /"port" in uri has no value/,
  'ssl://localhost:1': /does not support ActiveMQ's ssl.*tcp, nio, stomp, stomp\+nio/,
  'stmop://localhost:1': /did you mean stomp\?/,
  'tcp://localhost:1?maxFrameSize=1': /"maxFrameSize" is unknown in an OpenWire URI/,
  'tcp://localhost:1?maximumConections=1': /did you mean maximumConnections\?/,
  'tcp://localhost:1?transport.soTimeout=1': /does not support ActiveMQ's transport\.soTimeout/,
  'tcp://localhost:1?wireFormat.cacheSize=100': /from 256 to 16383/,
  'tcp://localhost:1?wireFormat.version=13': /from 1 to 12/,
  'tcp://localhost:1?maximumConnections=1&maximumConnections=2': /also given/,
  'stomp://localhost:1?wireFormat.version=1': /unknown in a STOMP URI/,
  'stomp://localhost:1?transport.defaultHeartBeat=5000': /two times/,
  'stomp://localhost:1?transport.defaultHeartBeat=1,2,3': /two times/,
};
for (const [uri, problem] of Object.entries(REFUSED)) {
  test(`refuses ${uri}`, () => assertRefused(listeningOn(uri), problem));
}

test('a connector needs a URI', () => {
  assertRefused('<broker><transportConnectors><transportConnector/></transportConnectors></broker>', /has no uri/);
});
