import type { AdminServer } from '../admin/server.js';
import { DEFAULT_ADMIN_ADDRESS, type AdminAddress } from '../model/admin-settings.js';
import type { Log } from '../model/log.js';
import type { Settings } from '../model/settings.js';
import type { Broker } from './broker.js';

export type { AdminServer };

/**
 * Opens the HTTP port, which is not ready until it is given a broker to `serve`. Several brokers on one machine would
 * all want the usual port, so one that cannot have it goes without. An address that was asked for has to be had.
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
    log('warn', `${error.message}. This broker runs without HTTP; give it another port with --admin HOST:PORT`);
    return null;
  }
}

/** Has the port serve the broker, and closes it if the broker fails, at its start or later. */
export async function serveOnceStarted(admin: AdminServer | null, starting: Promise<Broker>): Promise<Broker> {
  const broker = await starting.catch((error: unknown) => {
    admin?.close();
    throw error;
  });
  admin?.serve(broker);
  void broker.failure.then(() => admin?.close());
  return broker;
}
