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

/** Byte strings in the result are views of `packed`. The caller knows the type, having packed the value itself. */
export function unpack<Value>(packed: Buffer): Value {
  return packr.unpack(packed) as Value;
}

/**
 * For values that never leave the process. An object with just the keys of one of the `shapes`, in that order, is packed
 * without them, and any other as a map.
 */
export class FixedShapeCodec {
  private readonly packr: Packr;

  constructor(shapes: string[][]) {
    const fixed = { structures: shapes, maxSharedStructures: shapes.length, maxOwnStructures: 0 };
    this.packr = new Packr({ ...fixed, mapsAsObjects: true });
  }

  /** The result holds only until the next value is packed on this thread. */
  packTransient(value: unknown): Buffer {
    return afterPacking(this.packr.pack(value, RESET_BUFFER_MODE));
  }

  /** Behaves like the module's `unpack` function. */
  unpack<Value>(packed: Buffer): Value {
    return this.packr.unpack(packed) as Value;
  }
}

function afterPacking(packed: Buffer): Buffer {
  if (packed.length * 4 > MAX_KEPT_BLOCK_BYTES) packr.useBuffer(Buffer.allocUnsafeSlow(FRESH_BLOCK_BYTES));
  return packed;
}
