export const STOMP_VERSIONS = ['1.0', '1.1', '1.2'] as const;
export type StompVersion = (typeof STOMP_VERSIONS)[number];

export const CLIENT_COMMANDS = [
  'SEND',
  'ACK',
  'NACK',
  'SUBSCRIBE',
  'UNSUBSCRIBE',
  'BEGIN',
  'COMMIT',
  'ABORT',
  'CONNECT',
  'STOMP',
  'DISCONNECT',
] as const;
export type StompCommand = (typeof CLIENT_COMMANDS)[number];

export interface Header {
  readonly name: string;
  readonly value: string;
}

export interface Frame {
  readonly command: StompCommand;
  /** The unescaped headers, in the order sent. If a header is repeated, the first value applies. */
  readonly headers: readonly Header[];
  readonly body: Buffer;
}

export const NUL = 0;
export const LINE_FEED = 0x0a;

export function headerOf(frame: Pick<Frame, 'headers'>, name: string): string | undefined {
  for (const header of frame.headers) if (header.name === name) return header.value;
  return undefined;
}

export function isTrue(value: string | undefined): boolean {
  return value === 'true' || value?.trim().toLowerCase() === 'true';
}
