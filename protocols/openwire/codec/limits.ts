/** A size prefix is a signed 32-bit number. Frames without one keep to the same limit. */
export const MAX_FRAME_BYTES = 0x7fffffff;

/** A WireFormatInfo from the Java client has under 400 bytes. */
export const MAX_HANDSHAKE_BYTES = 64 * 1024;

/** The deepest nesting of objects or exception causes. Ordinary frames have up to five levels. */
export const MAX_DEPTH = 64;

/**
 * Objects, array elements and stack frames in one frame. Each takes at most a few hundred bytes of memory, and a frame
 * needs a bit for a null and a byte for anything else, so this bounds what a frame can expand to.
 */
export const MAX_FRAME_ITEMS = 50_000;

/** The encoded size of all values that a peer keeps in our cache. The default 1024 slots of ids take about 50 KB. */
export const MAX_CACHE_BYTES = 8 * 1024 * 1024;

/** The longest string that is written, in modified UTF-8. Loose encoding could hold more, but Java's tight cannot. */
export const MAX_STRING_BYTES = 32_766;

/** An exception's message is cut to this length, which fits `MAX_STRING_BYTES` whatever the characters. */
export const MAX_EXCEPTION_CHARACTERS = 10_000;

/** Array lengths, cache slots and the size of the bit block are signed 16-bit numbers. */
export const MAX_SHORT = 0x7fff;
