/** The space left on the data folder's disk, regardless of the usage limits. */
export interface DiskRoom {
  /** Kept free, because consuming and purging have to write too. */
  readonly reserveBytes: number;
  /** The bytes of messages that the store is still sure to accept. */
  readonly storeBytes: number;
  /** How large the overflow files may become in all. */
  readonly tempBytes: number;
}

export const UNLIMITED_DISK_ROOM: DiskRoom = { reserveBytes: 0, storeBytes: Infinity, tempBytes: Infinity };
