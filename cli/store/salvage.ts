import { resolve } from 'node:path';
import { nameOf } from '../../model/destination/destination.js';
import { lockDataFolderForReading, storeFolderIn } from '../../storage/data-folder.js';
import { salvageLmdbStore, type SalvageResult } from '../../storage/lmdb/repair/salvage.js';
import { UNCLAIMED_QUEUE } from '../../storage/records/repair/store-rebuilder.js';
import { counted } from '../display/text.js';
import { runStoreCommand, describeContents, withStoreFolder, type StoreOptions } from './store-command.js';

export function salvage(options: StoreOptions & { readonly to: string }): Promise<void> {
  const copy = (folder: string): Promise<SalvageResult> => salvageLmdbStore(folder, storeFolderIn(options.to));
  return runStoreCommand(
    options,
    () => withStoreFolder(options, lockDataFolderForReading, copy),
    (result) => describe(result, resolve(options.to)),
  );
}

function describe(result: SalvageResult, target: string): string[] {
  const { sound, contents, lost, countsAreComplete, unclaimed, mayRepeat } = result;
  const lines = [`The store is ${sound ? 'sound' : 'damaged'}. Copied to ${target}: ${describeContents(contents)}.`];
  for (const { from, messages } of lost) lines.push(`Lost: ${counted(messages, 'message')} of ${from}.`);
  if (!countsAreComplete) lines.push('The totals of the store are damaged too, so more may be lost than is counted.');
  else if (lost.length === 0) lines.push('No message is lost.');
  if (unclaimed > 0) {
    lines.push(`Put in the queue ${nameOf(UNCLAIMED_QUEUE)}, for want of an owner: ${counted(unclaimed, 'message')}.`);
  }
  if (mayRepeat > 0) {
    lines.push(
      `Taken from pages that may be out of date, and perhaps consumed before: ${counted(mayRepeat, 'message')}.`,
    );
  }
  return lines;
}
