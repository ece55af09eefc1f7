import { quote } from '../model/errors.js';
import type { Connector, OpenWireConnector, StompConnector } from '../model/settings.js';
import type { Findings } from './findings.js';
import { readElement } from './reader.js';
import { attribute, element, optional, required, type Attribute, type Declaration, type FieldsOf } from './schema.js';
import { explainUnknownChoice } from './unknown-names.js';
import {
  count,
  decimal,
  flag,
  heartBeat,
  integer,
  MAX_INT,
  period,
  size,
  word,
  type ValueType,
} from './value-types.js';
import { newElement } from './xml.js';

const DEFAULT_FRAME_BYTES = 100 * 1024 ** 2;
export const MAX_FRAME_BYTES = 1024 ** 3;
/** A Java client keeps 100 slots of its marshalling cache free, and breaks if that leaves it hardly any. */
const MIN_CACHE_SLOTS = 256;
const MAX_CACHE_SLOTS = 16_383;

function wireFormat<T>(type: ValueType<T>, fallback: NoInfer<T>, about: string): Attribute<T> {
  return { ...attribute(type, fallback, about), prefix: 'wireFormat.' };
}

function transport<T>(type: ValueType<T>, fallback: NoInfer<T>, about: string): Attribute<T> {
  return { ...attribute(type, fallback, about), prefix: 'transport.' };
}

/** The part of a connector that its URI's scheme and options decide. */
type Options<T extends Connector> = Omit<T, 'name' | 'host' | 'port' | 'disableAsyncDispatch'>;

const LIMITS = {
  maximumConnections: attribute(integer(1), MAX_INT, 'Connections beyond this many are turned away'),
  maxFrameSize: wireFormat(size(MAX_FRAME_BYTES), DEFAULT_FRAME_BYTES, 'A larger frame closes its connection'),
} satisfies FieldsOf<Connector>;

const SOCKET_TUNING = {
  backlog: count,
  useQueueForAccept: flag,
  socketBufferSize: count,
  dynamicManagement: flag,
  jmxPort: count,
  'transport.socketBufferSize': count,
  'transport.ioBufferSize': count,
  'transport.closeAsync': flag,
};

const OPENWIRE_OPTIONS = element({
  name: 'openwire',
  label: 'an OpenWire URI',
  about: "The `wireFormat` options are the broker's offer; each connection uses what both sides agree on.",
  settings: {
    ...LIMITS,
    version: wireFormat(integer(1, 12), 12, 'The highest protocol version'),
    tightEncodingEnabled: wireFormat(flag, true, 'The compact encoding'),
    cacheEnabled: wireFormat(flag, true, 'Sends repeated values as references'),
    cacheSize: wireFormat(integer(MIN_CACHE_SLOTS, MAX_CACHE_SLOTS), 1024, 'Slots in that cache'),
    stackTraceEnabled: wireFormat(flag, true, 'Exceptions have room for a stack trace'),
    sizePrefixDisabled: wireFormat(flag, false, 'Frames go without their length'),
    tcpNoDelayEnabled: wireFormat(flag, true, 'Sets TCP_NODELAY'),
    maxInactivityDuration: wireFormat(period(0), 30_000, 'A peer that is silent this long is dropped; 0: never'),
    maxInactivityDurationInitalDelay: wireFormat(period(0), 10_000, 'Time before that check starts (spelt so)'),
  } satisfies FieldsOf<OpenWireConnector>,
  noEffect: { ...SOCKET_TUNING, 'wireFormat.includePlatformDetails': flag },
  build: (values) => ({ protocol: 'openwire' as const, ...values }),
});

const STOMP_OPTIONS = element({
  name: 'stomp',
  label: 'a STOMP URI',
  about: 'STOMP 1.0, 1.1 and 1.2.',
  settings: {
    ...LIMITS,
    maxDataLength: wireFormat(size(MAX_FRAME_BYTES), DEFAULT_FRAME_BYTES, 'A larger body closes its connection'),
    defaultHeartBeat: transport(heartBeat, [0, 0], 'Stands in for the `heart-beat` header of a client that sends none'),
    hbGracePeriodMultiplier: transport(decimal(0.1, 1000), 1, "Stretches the wait for a client's heart-beat"),
  } satisfies FieldsOf<StompConnector>,
  noEffect: SOCKET_TUNING,
  build: (values) => ({ protocol: 'stomp' as const, ...values }),
});

export const OPTIONS_BY_SCHEME = new Map<string, Declaration<Options<OpenWireConnector> | Options<StompConnector>>>([
  ['tcp', OPENWIRE_OPTIONS],
  ['nio', OPENWIRE_OPTIONS],
  ['stomp', STOMP_OPTIONS],
  ['stomp+nio', STOMP_OPTIONS],
]);

const listeningUri: ValueType<URL> = {
  expected: 'scheme://host:port, with any options after a "?"',
  parse(value) {
    const uri = URL.parse(value);
    if (uri === null || uri.port === '') return undefined;
    const hasOtherParts = uri.username + uri.password + uri.hash !== '' || uri.pathname.length > 1;
    return hasOtherParts ? undefined : uri;
  },
};

interface WrittenConnector {
  readonly connector: Connector;
  readonly line: number;
}

export const TRANSPORT_CONNECTOR: Declaration<WrittenConnector> = element({
  name: 'transportConnector',
  about: 'One port. An IPv6 host goes in brackets, and port 0 takes a free one. In XML, `&amp;` separates options.',
  settings: {
    uri: required(listeningUri, 'The protocol, and where to listen'),
    name: optional(word, 'Its name in the log, if not the URI without its options'),
    disableAsyncDispatch: attribute(flag, false, 'Writes each message as it is dispatched, whatever its consumer asks'),
  },
  noEffect: {
    enableStatusMonitor: flag,
    warnOnRemoteClose: flag,
    displayStackTrace: flag,
    auditNetworkProducers: flag,
  },
  build({ uri, name, ...values }, source) {
    const { element: written, findings } = source;
    const line = written.attributes.find((given) => given.name === 'uri')?.line ?? written.line;
    const scheme = uri.protocol.slice(0, -1);
    const declaration = OPTIONS_BY_SCHEME.get(scheme);
    if (declaration === undefined) {
      const place = { owner: 'scheme', label: "a connector's URI", known: [...OPTIONS_BY_SCHEME.keys()] };
      findings.problem(line, explainUnknownChoice(scheme, place));
      return undefined;
    }
    // To the reader, a URI's options are the attributes of one more element.
    const query = newElement(declaration.name, line);
    for (const [option, value] of uri.searchParams) query.attributes.push({ name: option.trim(), line, value });
    const options = readElement(declaration, query, source);
    const host = uri.hostname.replace(/^\[|\]$/g, '');
    const endpoint = { name: name ?? `${scheme}://${uri.host}`, host, port: Number(uri.port) };
    return options && { connector: { ...endpoint, ...values, ...options }, line };
  },
});

export function distinctConnectors(written: readonly WrittenConnector[], findings: Findings): Connector[] {
  const lineByAddress = new Map<string, number>();
  for (const { connector, line } of written) {
    const address = `port ${connector.port} of ${quote(connector.host)}`;
    const earlier = lineByAddress.get(address);
    if (earlier !== undefined)
      findings.problem(line, `line ${earlier} already listens on ${address}; choose another port`);
    else if (connector.port !== 0) lineByAddress.set(address, line);
  }
  return written.map(({ connector }) => connector);
}
