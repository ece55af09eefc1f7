import type { Socket } from 'node:net';
import type { Administration } from '../model/admin/administration.js';
import type { Backup } from '../model/admin/backup.js';
import type { Threads } from '../model/admin/thread-views.js';
import type { HttpUser } from '../model/settings/admin-settings.js';
import type { Settings } from '../model/settings/settings.js';
import type { Log } from '../model/support/log.js';

/** The part of a running broker that the HTTP routes use. */
export interface ServedBroker {
  readonly administration: Administration;
  threads(): Promise<Threads>;
  /** Rejects with a RefusedError if the caller can correct the problem. */
  backUp(): Promise<Backup>;
  /** False while the broker's workers restart, and once the broker is stopping. */
  readonly isServing: boolean;
}

/** The server, as the routes see it. */
export interface AdminHost {
  /** The settings as of the last reload. */
  readonly settings: Settings;
  readonly log: Log;
  /** Records the login, so that a reload that revokes the user's access closes the socket and its requests. */
  trackLogin(socket: Socket, user: HttpUser): void;
  /** Throws the RefusedError `gone` unless the broker is serving clients, so call this for each request. */
  broker(): ServedBroker;
}
