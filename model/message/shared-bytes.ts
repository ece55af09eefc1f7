// A large message lives in shared memory, so that it is received, packed, passed between threads and sent in one place.
// Whoever fills a block does so before any other thread sees it, and nobody changes it afterwards.

/** From this size on, a copy for each thread costs more than a block of shared memory does. */
export const MIN_SHARED_BYTES = 4 * 1024 * 1024;
/** On each side of a received frame, for the fields that the packed envelope has around the body. */
const MARGIN_BYTES = 64 * 1024;
const GROWTH = 4;

/** The blocks of received frames in which no envelope has been packed yet. */
const unpackedFrames = new WeakSet<ArrayBufferLike>();
const externalSizes = new WeakMap<ArrayBufferLike, Buffer>();

export function isShared(bytes: Uint8Array): boolean {
  return bytes.buffer instanceof SharedArrayBuffer;
}

export function allocateShared(length: number): Buffer {
  return viewOfShared(new SharedArrayBuffer(length), 0, length);
}

/**
 * V8 leaves shared memory out of the sum that starts a collection, so a thread that allocates little else would keep
 * every block that it has seen. A private buffer of the same size, never touched and so never resident, is counted.
 */
export function viewOfShared(block: ArrayBufferLike, offset: number, length: number): Buffer {
  externalSizes.set(block, Buffer.allocUnsafeSlow(length));
  return Buffer.from(block, offset, length);
}

/** A copy that other threads can be given as it is, if it is large. */
export function copyOf(bytes: Uint8Array): Buffer {
  if (bytes.length < MIN_SHARED_BYTES) return Buffer.from(bytes);
  const copy = allocateShared(bytes.length);
  copy.set(bytes);
  return copy;
}

/** Room for a frame of which some bytes have arrived. It grows with those, since a declared size costs a client nothing. */
export function allocateFrameBuffer(arrivedBytes: number, maxBytes: number): Buffer {
  return Buffer.allocUnsafe(Math.min(arrivedBytes * GROWTH, maxBytes));
}

/** As `roomForFrame`, but a frame that has proved large gets its last place. Pages are resident only once written. */
export function allocateSharedFrameBuffer(arrivedBytes: number, maxBytes: number, isExact: boolean): Buffer {
  const isLarge = maxBytes >= MIN_SHARED_BYTES && arrivedBytes * (isExact ? GROWTH : 1) >= MIN_SHARED_BYTES;
  if (!isLarge) return allocateFrameBuffer(arrivedBytes, maxBytes);
  const block = new SharedArrayBuffer(maxBytes + 2 * MARGIN_BYTES);
  unpackedFrames.add(block);
  return viewOfShared(block, MARGIN_BYTES, maxBytes);
}

/**
 * The body of a received frame with `head` and `tail` written around it, over the rest of the frame, of which no view
 * may be in use. Null if the body lies elsewhere, has too little room, or has been framed before.
 */
export function wrapBodyInPlace(head: Uint8Array, body: Uint8Array, tail: Uint8Array): Buffer | null {
  const { buffer: block, byteOffset: start } = body;
  const end = start + body.length;
  if (start < head.length || end + tail.length > block.byteLength || !unpackedFrames.delete(block)) return null;
  const framed = Buffer.from(block, start - head.length, head.length + body.length + tail.length);
  framed.set(head);
  framed.set(tail, head.length + body.length);
  return framed;
}
