import { Packr, RESET_BUFFER_MODE } from 'msgpackr';

// Records would need a table of structures that travels with the bytes; plain msgpack reads anywhere.
const packr = new Packr({ useRecords: false });

/** msgpackr packs into one block for each thread, which grows to fit the largest value and would stay that size. */
const MAX_KEPT_BLOCK_BYTES = 16 * 1024 * 1024;
const FRESH_BLOCK_BYTES = 64 * 1024;

/** The result is a slice of a block that other results share. */
export function pack(value: unknown): Buffer {
  return afterPacking(packr.pack(value));
}

/** The result holds only until the next value is packed on this thread. */
export function packBriefly(value: unknown): Buffer {
  return afterPacking(packr.pack(value, RESET_BUFFER_MODE));
}

/** Byte strings in the result are views of `packed`. The caller knows the type, having packed the value itself. */
export function unpack<Value>(packed: Buffer): Value {
  return packr.unpack(packed) as Value;
}

function afterPacking(packed: Buffer): Buffer {
  if (packed.length * 4 > MAX_KEPT_BLOCK_BYTES) packr.useBuffer(Buffer.allocUnsafeSlow(FRESH_BLOCK_BYTES));
  return packed;
}
