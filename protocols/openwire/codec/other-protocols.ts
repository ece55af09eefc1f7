import { quote } from '../../../model/errors.js';

const OPENINGS: readonly (readonly [protocol: string, openings: readonly string[]])[] = [
  ['STOMP', ['CONN', 'STOM', 'ERRO']],
  ['HTTP', ['GET ', 'POST', 'PUT ', 'HEAD', 'OPTI', 'DELE', 'PATC', 'PRI ', 'HTTP']],
  ['TLS', ['\x16\x03', '\x15\x03']],
  ['AMQP', ['AMQP']],
  ['MQTT', ['\x10']],
];

/** The protocol, other than OpenWire, that a connection's first bytes look like. */
export function foreignProtocolOf(opening: Buffer): string | undefined {
  const text = opening.toString('latin1');
  return OPENINGS.find(([, openings]) => openings.some((known) => text.startsWith(known)))?.[0];
}

/** Explains the first bytes of a connection that does not open as OpenWire does. */
export function describeProtocolMismatch(opening: Buffer): string {
  const text = opening.toString('latin1');
  const protocol = foreignProtocolOf(opening);
  return protocol === undefined
    ? `The peer does not speak OpenWire: it began with ${quote(text)}, not with a WireFormatInfo`
    : `The peer seems to speak ${protocol}, not OpenWire: check the port and the URI's scheme`;
}
