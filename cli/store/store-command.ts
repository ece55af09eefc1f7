import { dataFolderOf } from '../../config/configuration.js';
import { messageOf, StartupError } from '../../model/errors.js';
import { describeDatabase, type DatabaseSettings } from '../../model/settings/database-settings.js';
import { requireStoreIn, type DataFolderLock } from '../../storage/data-folder.js';
import type { ContentCounts } from '../../storage/records/repair/record-audit.js';
import type { Verification } from '../../storage/records/repair/verification.js';
import { Exit } from '../command.js';
import { configure, type ConfigurationOptions } from '../configuration-options.js';
import { printNotice, printJson, printLines } from '../display/output.js';
import { counted, formatCount } from '../display/text.js';

export interface StoreOptions extends ConfigurationOptions {
  readonly config?: string;
  readonly json?: boolean;
}

/** Does a command's work, prints its result, and sets the exit code. Ctrl-C ends it at once, which is safe at any point. */
export async function runStoreCommand<Result extends { readonly sound: boolean }>(
  { json }: StoreOptions,
  work: () => Promise<Result>,
  describe: (result: Result) => string[],
): Promise<void> {
  try {
    const result = await work();
    await (json ? printJson(result) : printLines(describe(result)));
    process.exitCode = result.sound ? Exit.done : Exit.incomplete;
  } catch (error) {
    for (const line of `error: ${messageOf(error)}`.split('\n')) printNotice(line);
    process.exitCode = Exit.failed;
  }
}

/** A data folder, or a database. */
export type StoreLocation = string | DatabaseSettings;

export function storeLocationOf(options: StoreOptions): StoreLocation {
  const { settings } = configure(options.config, options);
  return settings.database ?? dataFolderOf(settings);
}

/** Locks the store folder for a command that works only on files, and refuses a PostgreSQL store. */
export function withStoreFolder<Result>(
  options: StoreOptions,
  lock: (dataFolder: string) => DataFolderLock,
  use: (storeFolder: string) => Result | Promise<Result>,
): Promise<Result> {
  const location = storeLocationOf(options);
  if (typeof location === 'string') return withDataFolder(location, lock, use);
  throw new StartupError(
    `The store is in ${describeDatabase(location)}, so use PostgreSQL's own tools: pg_restore or recovery to a point ` +
      'in time after damage, and VACUUM FULL millrace_records, with the brokers stopped, to give back disk space',
  );
}

/** Locks brokers out of the folder's store while `use` runs. */
export async function withDataFolder<Result>(
  dataFolder: string,
  lock: (dataFolder: string) => DataFolderLock,
  use: (storeFolder: string) => Result | Promise<Result>,
): Promise<Result> {
  requireStoreIn(dataFolder);
  const { storeFolder, release } = lock(dataFolder);
  try {
    return await use(storeFolder);
  } finally {
    release();
  }
}

export function describeContents({ messages, destinations, subscriptions, jobs, branches }: ContentCounts): string {
  return (
    `${counted(messages, 'message')}, ${counted(destinations, 'destination')}, ` +
    `${counted(subscriptions, 'durable subscription')}, ${counted(jobs, 'scheduled job')} and ` +
    `${formatCount(branches)} prepared ${branches === 1 ? 'branch' : 'branches'}`
  );
}

export function describeVerification(verification: Verification, location: StoreLocation = ''): string[] {
  const { sound, contents, problems, problemCount } = verification;
  if (sound) return [`The store is sound. It has ${describeContents(contents)}.`];
  const unlisted = problemCount - problems.length;
  return [
    'The store is damaged:',
    ...problems.map((problem) => `  ${problem}`),
    ...(unlisted > 0 ? [`  and ${counted(unlisted, 'more problem')}`] : []),
    `Found intact: ${describeContents(contents)}.`,
    typeof location === 'string'
      ? 'Restore a backup, or copy what can be saved with "millrace store salvage --to NEW_FOLDER".'
      : "Restore a backup with PostgreSQL's own tools.",
  ];
}
