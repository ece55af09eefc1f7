// A stamp at the end of each body identifies the message and its due time. Each byte holds seven bits and has the
// eighth set, so no body has a NUL, and a STOMP frame's end can be found without reading its headers.

export const STAMP_BYTES = 16;
export const MAX_RUN = 2 ** 28 - 1;

const BASE = 128;
/** Where each field begins, counted back from the end. The last two hold 2^35, which in microseconds is 9.5 hours. */
const [RUN, PRODUCER, SEQUENCE, DUE] = [16, 12, 10, 5];

export function newBody(size: number, run: number, producer: number): Buffer {
  const body = Buffer.alloc(size, 'x');
  write(body, size - RUN, size - PRODUCER, run);
  write(body, size - PRODUCER, size - SEQUENCE, producer);
  return body;
}

/** `end` is where a copy of a `newBody` ends. */
export function stamp(bytes: Uint8Array, end: number, sequence: number, dueMs: number): void {
  write(bytes, end - SEQUENCE, end - DUE, sequence);
  write(bytes, end - DUE, end, Math.floor(dueMs * 1000));
}

export function runOf(bytes: Uint8Array, end: number): number {
  return read(bytes, end - RUN, end - PRODUCER);
}

export function producerOf(bytes: Uint8Array, end: number): number {
  return read(bytes, end - PRODUCER, end - SEQUENCE);
}

export function sequenceOf(bytes: Uint8Array, end: number): number {
  return read(bytes, end - SEQUENCE, end - DUE);
}

export function dueMsOf(bytes: Uint8Array, end: number): number {
  return read(bytes, end - DUE, end) / 1000;
}

function write(bytes: Uint8Array, start: number, end: number, value: number): void {
  for (let at = end - 1, rest = value; at >= start; at--, rest = Math.floor(rest / BASE)) bytes[at] = BASE | rest;
}

function read(bytes: Uint8Array, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) value = value * BASE + ((bytes[at] ?? 0) & (BASE - 1));
  return value;
}
