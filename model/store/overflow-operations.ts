/** One sequence of messages that did not fit in memory. Its owner names it, with a number that nothing else has. */
export type SpoolId = number & { readonly idOf?: 'spool' };

export interface SpilledMessages {
  /** Rising, though not always by one, and above all that the spool has had. */
  readonly positions: readonly number[];
  /** A whole number of the owner's for each message, which comes back with it. */
  readonly marks: readonly number[];
  /** Packed envelopes. */
  readonly messages: readonly Buffer[];
}

export interface SpoolRequest {
  readonly spool: SpoolId;
  /** Both ends are included. */
  readonly from: number;
  readonly to: number;
  readonly maxMessages: number;
  /** The page ends with the message that reaches this many bytes, so it always has room for one. */
  readonly maxBytes: number;
}

export interface SpoolPage extends SpilledMessages {
  /** The positions whose records are lost or fail their checksum. They count towards `maxMessages`. */
  readonly damaged: readonly number[];
  /** The page has every message from the request's `from` through this position: `to`, unless it filled up first. */
  readonly through: number;
}
