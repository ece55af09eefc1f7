import type { ProtocolConnector } from '../model/settings/settings.js';

/** OpenWire opens with the top byte of a small size or, where frames have no size, with the type of a WireFormatInfo. */
const OPENWIRE_OPENINGS = [0x00, 0x01];
/** CONNECT or STOMP, or a line end before them. */
const STOMP_OPENINGS = Buffer.from('CS\r\n');

/** A client's first byte is enough: none of ActiveMQ's other protocols, nor HTTP's usual methods or TLS, opens alike. */
export function detectProtocol(firstByte: number): ProtocolConnector['protocol'] | null {
  if (OPENWIRE_OPENINGS.includes(firstByte)) return 'openwire';
  return STOMP_OPENINGS.includes(firstByte) ? 'stomp' : null;
}
