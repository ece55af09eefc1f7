import type { Socket } from 'node:net';
import type { HttpUser } from '../model/settings/admin-settings.js';
import type { Administration } from '../model/admin/administration.js';
import type { Backup } from '../model/admin/backup.js';
import type { Log } from '../model/support/log.js';
import type { Settings } from '../model/settings/settings.js';
import type { Threads } from '../model/admin/thread-views.js';

/** What HTTP needs of a running broker. */
export interface ServedBroker {
  readonly administration: Administration;
  threads(): Promise<Threads>;
  /** Rejects with a RefusedError for what the caller can put right. */
  backUp(): Promise<Backup>;
  /** False while its workers start again, and once it is stopping. */
  readonly isServing: boolean;
}

/** What the routes are given. */
export interface AdminHost {
  /** As last reloaded. */
  readonly settings: Settings;
  readonly log: Log;
  /** So that the socket is closed, with the requests under way on it, if a reload takes away what the user had. */
  trackLogin(socket: Socket, user: HttpUser): void;
  /** Throws a RefusedError, `gone`, unless the broker serves clients. So ask anew for each request. */
  broker(): ServedBroker;
}
