import { lockDataFolder } from '../../storage/data-folder.js';
import { compactLmdbStore, type CompactionResult } from '../../storage/lmdb/repair/compact.js';
import { counted } from '../display/text.js';
import { runStoreCommand, describeVerification, withStoreFolder, type StoreOptions } from './store-command.js';

export function compact(options: StoreOptions): Promise<void> {
  return runStoreCommand(options, () => withStoreFolder(options, lockDataFolder, compactLmdbStore), describe);
}

function describe(result: CompactionResult): string[] {
  const { sound, bytesBefore, bytesAfter } = result;
  const change = `Its file has gone from ${counted(bytesBefore, 'byte')} to ${counted(bytesAfter, 'byte')}.`;
  return [...describeVerification(result), sound ? change : 'Nothing has been compacted.'];
}
