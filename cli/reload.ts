import { isDeepStrictEqual } from 'node:util';
import type { AdminServer } from '../broker/admin-port.js';
import type { RunningBroker } from '../broker/run-broker.js';
import type { Configuration } from '../config/configuration.js';
import { messageOf } from '../model/errors.js';
import type { Settings } from '../model/settings/settings.js';
import type { Log } from '../model/support/log.js';

const RELOADED: readonly string[] = ['authentication', 'realmUsers', 'sslContext'] satisfies (keyof Settings)[];

export interface StartedBroker {
  readonly broker: RunningBroker;
  readonly admin: AdminServer | null;
  /** The configuration that the broker started with. */
  readonly configuration: Configuration;
}

/** Applies the users and certificates that `load` now returns. A failure is logged, and the broker keeps running. */
export async function reload(
  { broker, admin, configuration }: StartedBroker,
  load: () => Configuration,
  log: Log,
): Promise<void> {
  try {
    const { settings, warnings } = load();
    const reloadAdmin = admin?.prepareReload(settings);
    await broker.reload(settings);
    reloadAdmin?.();
    const known = new Set(configuration.warnings);
    for (const warning of warnings) if (!known.has(warning)) log('warn', warning);
    const needRestart = changedSettings(configuration.settings, settings).filter((name) => !RELOADED.includes(name));
    if (needRestart.length > 0) log('warn', `These changes need a restart: ${needRestart.join(', ')}`);
    log('info', 'Users and certificates have been reloaded');
  } catch (error) {
    for (const problem of messageOf(error).split('\n')) log('error', problem);
    log('error', 'Nothing has been reloaded, so the users and certificates stay as they were');
  }
}

function changedSettings(before: Settings, after: Settings): string[] {
  const earlier = new Map<string, unknown>(Object.entries(before));
  return Object.entries(after).flatMap(([name, value]) => (isDeepStrictEqual(value, earlier.get(name)) ? [] : [name]));
}
