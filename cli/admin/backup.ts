import { createWriteStream, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../model/errors.js';
import { storeFolderIn } from '../../storage/data-folder.js';
import { DATA_FILE, MARKER_FILE, syncFolder, syncParents } from '../../storage/lmdb/files.js';
import { MarkerFile } from '../../storage/lmdb/marker-file.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { FILE_MODE, makePrivateFolder } from '../../storage/private-files.js';
import { CommandError, Exit, type ExitCode } from '../command.js';
import { printNotice, printJson, printLines } from '../display/output.js';
import { withProgress } from '../display/progress.js';
import { formatBytes } from '../display/units.js';
import { describeVerification } from '../store/store-command.js';
import { ApiClient, type AdminOptions } from './api-client.js';

/** Checking a copy of this size takes long enough to deserve a word. */
const LARGE_BYTES = 256 * 1024 * 1024;

export async function backUp(folder: string, options: AdminOptions, signal: AbortSignal): Promise<ExitCode> {
  const dataFolder = resolve(folder);
  const storeFolder = storeFolderIn(dataFolder);
  if (existsSync(storeFolder)) throw new CommandError(`${dataFolder} has a store already. Give a new folder.`);
  const api = new ApiClient(options, signal);

  // It gets its name only once it is whole. A folder that exists may be a mount point, which nothing can replace.
  const made = existsSync(dataFolder) ? storeFolder : dataFolder;
  mkdirSync(dirname(made), { recursive: true });
  const draft = mkdtempSync(`${made}.partial-`);
  try {
    const draftStore = made === storeFolder ? draft : join(draft, basename(storeFolder));
    makePrivateFolder(draftStore);
    const bytes = await download(api, draftStore, signal);
    if (bytes >= LARGE_BYTES) printNotice('Checking the copy');
    const verification = verifyLmdbStore(draftStore);
    for (const path of [draftStore, draft]) syncFolder(path);
    renameSync(draft, made);
    syncParents(made);

    if (options.json) await printJson({ folder: dataFolder, bytes, ...verification });
    else await printLines([`Copied ${formatBytes(bytes)} to ${dataFolder}.`, ...describeVerification(verification)]);
    return verification.sound ? Exit.done : Exit.incomplete;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

async function download(api: ApiClient, storeFolder: string, signal: AbortSignal): Promise<number> {
  let progress = (): string => 'The broker is copying its store';
  const save = async (response: IncomingMessage): Promise<number> => {
    const bytes = Number(response.headers['content-length'] ?? NaN);
    // A proxy that takes the length away leaves the check of the copy to find a cut.
    const known = Number.isSafeInteger(bytes);
    // First, so that a broker refuses the draft if a kill leaves it behind.
    new MarkerFile(join(storeFolder, MARKER_FILE), known ? bytes : 0).close();
    const file = createWriteStream(join(storeFolder, DATA_FILE), { flush: true, mode: FILE_MODE });
    progress = (): string => `Copied ${formatBytes(file.bytesWritten)}${known ? ` of ${formatBytes(bytes)}` : ''}`;
    await pipeline(response, file).catch((error: unknown) => {
      signal.throwIfAborted();
      throw new CommandError(
        `The copy broke off after ${formatBytes(file.bytesWritten)}, and is deleted: ${messageOf(error)}`,
      );
    });
    return file.bytesWritten;
  };
  return withProgress(
    () => progress(),
    async () => save(await api.open('backup', 'application/octet-stream')),
  );
}
