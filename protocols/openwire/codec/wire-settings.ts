export const NEWEST_VERSION = 12;

/** One side's offer, or the result of the negotiation. Durations are in milliseconds. */
export interface WireSettings extends Encoding {
  readonly tcpNoDelay: boolean;
  /** 0: no inactivity check. */
  readonly maxInactivityDuration: number;
  readonly maxInactivityInitialDelay: number;
  readonly maxFrameSize: number;
}

/** The settings that decide a frame's bytes. */
export interface Encoding {
  readonly version: number;
  readonly tight: boolean;
  readonly cache: boolean;
  readonly cacheSize: number;
  readonly stackTraces: boolean;
  readonly sizePrefix: boolean;
}

/** How each side writes its WireFormatInfo. */
export const HANDSHAKE_ENCODING: Encoding = {
  version: NEWEST_VERSION,
  tight: false,
  cache: false,
  cacheSize: 0,
  stackTraces: false,
  sizePrefix: true,
};
