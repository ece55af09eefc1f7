import { lockDataFolder } from '../../storage/data-folder.js';
import { compactLmdbStore, type Compaction } from '../../storage/lmdb/repair/compact.js';
import { counted } from '../display/text.js';
import { conclude, describeVerification, withStoreFolder, type StoreOptions } from './outcome.js';

export function compact(options: StoreOptions): Promise<void> {
  return conclude(options, () => withStoreFolder(options, lockDataFolder, compactLmdbStore), describe);
}

function describe(result: Compaction): string[] {
  const { sound, bytesBefore, bytesAfter } = result;
  const change = `Its file has gone from ${counted(bytesBefore, 'byte')} to ${counted(bytesAfter, 'byte')}.`;
  return [...describeVerification(result), sound ? change : 'Nothing has been compacted.'];
}
