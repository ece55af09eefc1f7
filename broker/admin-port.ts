import type { AdminServer } from '../admin/server.js';
import { StartupError } from '../model/errors.js';
import { DEFAULT_ADMIN_ADDRESS, type AdminAddress } from '../model/settings/admin-settings.js';
import type { Settings } from '../model/settings/settings.js';
import type { Log } from '../model/support/log.js';
import type { RunningBroker } from './run-broker.js';

export type { AdminServer };

/**
 * Opens the HTTP port, which is not ready until `serve` gives it a broker. If a configured port is taken, the start
 * fails, because the operator's commands would reach another program. Only a broker with no configuration may run
 * without the default port.
 */
export async function openAdmin(
  address: AdminAddress | 'usual',
  settings: Settings,
  log: Log,
): Promise<AdminServer | null> {
  const { AdminServer, ListenError } = await import('../admin/server.js');
  try {
    return await AdminServer.open(address === 'usual' ? DEFAULT_ADMIN_ADDRESS : address, settings, log);
  } catch (error) {
    if (address !== 'usual' || !(error instanceof ListenError)) throw error;
    const advice = 'Give this broker another port with --admin HOST:PORT, or none with --no-admin';
    if (settings.importsJetty) throw new StartupError(`${error.message}. ${advice}`);
    log('warn', `${error.message}, so there is no HTTP, and commands sent there do not reach this broker. ${advice}`);
    return null;
  }
}

/** Serves the broker over HTTP once it has started, and closes the port if the broker fails, then or later. */
export async function serveOnceStarted(
  admin: AdminServer | null,
  starting: Promise<RunningBroker>,
): Promise<RunningBroker> {
  const broker = await starting.catch((error: unknown) => {
    admin?.close();
    throw error;
  });
  admin?.serve(broker);
  void broker.failure.then(() => admin?.close());
  return broker;
}
