/** What the disk of the data folder has left, whatever the usage limits say. */
export interface DiskRoom {
  /** Kept free, because consuming and purging have to write too. */
  readonly reserveBytes: number;
  /** How many bytes of messages the store is sure to take yet. */
  readonly storeBytes: number;
  /** How large the overflow files may become in all. */
  readonly tempBytes: number;
}

export const UNLIMITED_DISK_ROOM: DiskRoom = { reserveBytes: 0, storeBytes: Infinity, tempBytes: Infinity };
