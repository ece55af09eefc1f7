import type { ProtocolConnector } from '../model/settings/settings.js';

/** OpenWire opens with the top byte of a small size or, where frames have no size, with the type of a WireFormatInfo. */
const OPENWIRE_FIRST_BYTES = [0x00, 0x01];
/** CONNECT or STOMP, or a line end before them. */
const STOMP_FIRST_BYTES = Buffer.from('CS\r\n');

/** A client's first byte is enough: none of ActiveMQ's other protocols, nor HTTP's usual methods or TLS, opens alike. */
export function detectProtocol(firstByte: number): ProtocolConnector['protocol'] | null {
  if (OPENWIRE_FIRST_BYTES.includes(firstByte)) return 'openwire';
  return STOMP_FIRST_BYTES.includes(firstByte) ? 'stomp' : null;
}
