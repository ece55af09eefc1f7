import { quote } from '../../../model/errors.js';

const PROTOCOL_PREFIXES: readonly (readonly [protocol: string, prefixes: readonly string[]])[] = [
  ['STOMP', ['CONN', 'STOM', 'ERRO']],
  ['HTTP', ['GET ', 'POST', 'PUT ', 'HEAD', 'OPTI', 'DELE', 'PATC', 'PRI ', 'HTTP']],
  ['TLS', ['\x16\x03', '\x15\x03']],
  ['AMQP', ['AMQP']],
  ['MQTT', ['\x10']],
];

/** The protocol, other than OpenWire, that a connection's first bytes look like. */
export function foreignProtocolOf(firstBytes: Buffer): string | undefined {
  const text = firstBytes.toString('latin1');
  return PROTOCOL_PREFIXES.find(([, prefixes]) => prefixes.some((known) => text.startsWith(known)))?.[0];
}

/** Explains the first bytes of a connection that does not open as OpenWire does. */
export function describeProtocolMismatch(firstBytes: Buffer): string {
  const text = firstBytes.toString('latin1');
  const protocol = foreignProtocolOf(firstBytes);
  return protocol === undefined
    ? `The peer does not speak OpenWire: it began with ${quote(text)}, not with a WireFormatInfo`
    : `The peer seems to speak ${protocol}, not OpenWire: check the port and the URI's scheme`;
}
