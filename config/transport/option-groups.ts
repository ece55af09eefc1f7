// The options of a connector's URI, in groups. Its scheme decides which groups a connector has.
import type { Endpoint, OpenWireConnector, StompConnector, WebSocketOptions } from '../../model/settings/settings.js';
import { attribute, element, optional, type AttributeField, type FieldsOf } from '../schema/schema.js';
import {
  durationMillis,
  count,
  decimal,
  flag,
  heartBeat,
  integer,
  MAX_INT,
  splitNames,
  fixedValue,
  timerMillis,
  size,
  text,
  type ValueType,
} from '../schema/value-types.js';

const DEFAULT_FRAME_BYTES = 100 * 1024 ** 2;
export const MAX_FRAME_BYTES = 1024 ** 3;
/** A Java client keeps 100 slots of its marshalling cache free, and breaks if that leaves it hardly any. */
const MIN_CACHE_SLOTS = 256;
const MAX_CACHE_SLOTS = 16_383;

function wireFormat<T>(type: ValueType<T>, fallback: NoInfer<T>, about: string): AttributeField<T> {
  return { ...attribute(type, fallback, about), prefix: 'wireFormat.' };
}

export function transportOption<T>(type: ValueType<T>, fallback: NoInfer<T>, about: string): AttributeField<T> {
  return { ...attribute(type, fallback, about), prefix: 'transport.' };
}

const deadline: ValueType<number> = {
  expected: 'milliseconds, or 0 for the longest possible',
  parse(value, warn) {
    const milliseconds = timerMillis(0).parse(value, warn);
    return milliseconds === 0 ? MAX_INT : milliseconds;
  },
};

/** ActiveMQ accepts these options both with and without the prefix `transport.`. */
const SOCKET_TUNING = {
  socketBufferSize: count,
  soTimeout: count,
  connectionTimeout: count,
  dynamicManagement: flag,
  jmxPort: count,
  trace: flag,
  startLogging: flag,
  logWriterName: text,
  minmumWireFormatVersion: count,
};

export const SOCKET_OPTIONS = element({
  name: 'socket',
  about: 'The `nio` schemes are the same as the others: no connection has a thread of its own.',
  settings: {
    maximumConnections: attribute(integer(1), 100_000, 'Sockets beyond this many, on all workers together, are closed'),
    connectAttemptTimeout: transportOption(
      deadline,
      30_000,
      'Time for TLS and WebSocket handshakes; again for the greeting',
    ),
    soWriteTimeout: transportOption(timerMillis(0), 0, 'Closes a connection whose write is stuck this long; 0: never'),
    keepAlive: transportOption(flag, false, "Turns on TCP's keep-alive probes"),
    useInactivityMonitor: transportOption(flag, true, 'False never drops a client for its silence'),
  } satisfies FieldsOf<Endpoint>,
  noEffect: {
    ...SOCKET_TUNING,
    ...Object.fromEntries(Object.entries(SOCKET_TUNING).map(([name, type]) => [`transport.${name}`, type])),
    backlog: count,
    useQueueForAccept: flag,
    daemon: flag,
    maxInactivityDuration: durationMillis(0),
    maxInactivityDurationInitalDelay: durationMillis(0),
    allowLinkStealing: fixedValue(flag, false),
    'transport.ioBufferSize': count,
    'transport.receiveBufferSize': count,
    'transport.reuseAddress': flag,
    'transport.closeAsync': flag,
    'transport.soLinger': integer(-1),
    'transport.tcpNoDelay': flag,
    'transport.diffServ': text,
    'transport.typeOfService': count,
    'transport.useLocalHost': flag,
    'transport.threadName': flag,
    'transport.useKeepAlive': flag,
    'transport.keepAliveResponseRequired': flag,
    'transport.readCheckTime': durationMillis(0),
    'transport.writeCheckTime': durationMillis(0),
    'transport.initialDelayTime': durationMillis(0),
    'transport.negotiateTimeout': durationMillis(0),
  },
  build: (values) => values,
});

const MAX_FRAME_SIZE = wireFormat(size(MAX_FRAME_BYTES), DEFAULT_FRAME_BYTES, 'A larger frame closes its connection');

export const OPENWIRE_OPTIONS = element({
  name: 'openwire',
  about: "The `wireFormat` options are the broker's offer; each connection uses what both sides agree on.",
  settings: {
    maxFrameSize: MAX_FRAME_SIZE,
    maxFrameSizeEnabled: wireFormat(flag, true, 'False raises that limit to the most that Millrace allows'),
    ...({
      version: wireFormat(integer(1, 12), 12, 'The highest protocol version'),
      tightEncodingEnabled: wireFormat(flag, true, 'The compact encoding'),
      cacheEnabled: wireFormat(flag, true, 'Sends repeated values as references'),
      cacheSize: wireFormat(integer(MIN_CACHE_SLOTS, MAX_CACHE_SLOTS), 1024, 'Slots in that cache'),
      stackTraceEnabled: wireFormat(flag, true, 'Exceptions have room for a stack trace'),
      sizePrefixDisabled: wireFormat(flag, false, 'Frames go without their length'),
      tcpNoDelayEnabled: wireFormat(flag, true, 'Sets TCP_NODELAY'),
      maxInactivityDuration: wireFormat(timerMillis(0), 30_000, 'A peer that is silent this long is dropped; 0: never'),
      maxInactivityDurationInitalDelay: wireFormat(timerMillis(0), 10_000, 'Time before that check starts (spelt so)'),
    } satisfies FieldsOf<OpenWireConnector>),
  },
  noEffect: {
    'wireFormat.includePlatformDetails': flag,
    'wireFormat.platformDetails': text,
    'wireFormat.providerName': text,
    'wireFormat.providerVersion': text,
    'wireFormat.host': text,
    'transport.ignoreRemoteWireFormat': fixedValue(flag, false),
    'transport.ignoreAllWireFormatInfo': fixedValue(flag, false),
  },
  build: ({ maxFrameSize, maxFrameSizeEnabled, ...values }) => ({
    protocol: 'openwire' as const,
    maxFrameSize: maxFrameSizeEnabled ? maxFrameSize : MAX_FRAME_BYTES,
    ...values,
  }),
});

export const STOMP_OPTIONS = element({
  name: 'stomp',
  about: 'STOMP 1.0, 1.1 and 1.2.',
  settings: {
    maxFrameSize: MAX_FRAME_SIZE,
    maxDataLength: wireFormat(size(MAX_FRAME_BYTES), DEFAULT_FRAME_BYTES, 'A larger body closes its connection'),
    defaultHeartBeat: transportOption(
      heartBeat,
      [0, 0],
      'Stands in for the `heart-beat` header of a client that sends none',
    ),
    hbGracePeriodMultiplier: transportOption(decimal(0.1, 1000), 1, "Stretches the wait for a client's heart-beat"),
  } satisfies FieldsOf<StompConnector>,
  // Files often have the same options on every connector, and ActiveMQ's STOMP ignores these.
  noEffect: {
    'wireFormat.maxInactivityDuration': durationMillis(0),
    'wireFormat.maxInactivityDurationInitalDelay': durationMillis(0),
    'wireFormat.maxFrameSizeEnabled': flag,
  },
  build: (values) => ({ protocol: 'stomp' as const, ...values }),
});

const origins: ValueType<readonly string[]> = {
  expected: 'origins such as https://example.org, with commas between, or *',
  parse(value) {
    const written = splitNames(value.toLowerCase());
    const all = written.map((name) => (name === '*' || name === 'null' ? name : originOf(name)));
    return all.every((origin) => origin !== undefined) ? all : undefined;
  },
};

/** Normalizes an origin as a browser sends it, with no path and no default port. */
function originOf(origin: string): string | undefined {
  const url = URL.parse(origin);
  if (url === null || !origin.includes('://') || origin.includes('*') || url.pathname.length > 1) return undefined;
  return `${url.protocol}//${url.host}`;
}

export const WEBSOCKET_OPTIONS = element({
  name: 'websocket',
  about: 'STOMP over WebSocket. `wireFormat.maxFrameSize` also limits a WebSocket message.',
  settings: {
    allowedOrigins: optional(
      origins,
      'The web pages that may connect; [the default](../guides/security.md#web-pages) is by rule',
    ),
  } satisfies FieldsOf<WebSocketOptions>,
  noEffect: {
    'websocket.maxTextMessageSize': integer(-1),
    'websocket.maxBinaryMessageSize': integer(-1),
    'websocket.inputBufferSize': count,
    'websocket.bufferSize': count,
    'websocket.maxIdleTime': durationMillis(-1),
    'transport.maxIdleTime': durationMillis(-1),
    'http.enableTrace': flag,
  },
  build: (values) => values,
});

const AUTO_PROTOCOLS = ['default', 'stomp', 'amqp', 'mqtt'];

const autoProtocols: ValueType<readonly string[]> = {
  expected: 'some of default (which is OpenWire), stomp, amqp and mqtt, with commas between',
  parse(value) {
    const written = splitNames(value.toLowerCase());
    const all = written.map((name) => (name === 'openwire' ? 'default' : name));
    return all.length > 0 && all.every((name) => AUTO_PROTOCOLS.includes(name)) ? all : undefined;
  },
};

export const AUTO_OPTIONS = element({
  name: 'auto',
  about:
    'OpenWire and STOMP on one port. `wireFormat.default.NAME` is for OpenWire alone, and `wireFormat.stomp.NAME` for STOMP.',
  settings: {
    protocols: { ...attribute(autoProtocols, AUTO_PROTOCOLS, 'AMQP and MQTT are left out'), prefix: 'auto.' },
    protocolDetectionTimeOut: attribute(deadline, 30_000, "Time for the TLS handshake and the client's first byte"),
  },
  noEffect: { maxConnectionThreadPoolSize: count },
  build: (values) => values,
});
