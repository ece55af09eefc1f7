import type { ByteWriter } from '../../model/codec/byte-writer.js';
import { escapeName, escapeValue } from './escapes.js';
import type { StompVersion } from './frame.js';

export type HeaderList = readonly (readonly [name: string, value: string | undefined])[];

/** ActiveMQ follows each frame's NUL with a line feed, and some clients read by lines. */
export const FRAME_END = '\0\n';

export function headerLine(name: string, value: string, version: StompVersion): string {
  return `${escapeName(name, version)}:${escapeValue(value, version)}\n`;
}

/** Headers without a value are left out. */
export function writeFrame(
  out: ByteWriter,
  version: StompVersion,
  command: 'CONNECTED' | 'ERROR' | 'MESSAGE',
  headers: HeaderList,
  body: string = '',
): void {
  const lines = headers.map(([name, value]) => (value === undefined ? '' : headerLine(name, value, version)));
  out.utf8(`${command}\n${lines.join('')}\n${body}${FRAME_END}`);
}

export function writeReceipt(out: ByteWriter, version: StompVersion, id: string): void {
  out.utf8(`RECEIPT\nreceipt-id:${escapeValue(id, version)}\n\n${FRAME_END}`);
}
