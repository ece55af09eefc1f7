import type { ClientCommand } from '../client.js';
import type { Actor } from '../system/actor.js';
import type { ClientPermissions } from './client-permissions.js';
import type { Sender } from '../destination/enqueue-mail.js';
import type { RoutingContext } from '../routing/routing-context.js';
import type { Done } from '../system/done.js';
import type { UsageContext } from '../system/usage-context.js';
import type { ConnectionMail } from './connection-mail.js';

/** How the parts of a connection fit their work into the order of its commands. */
export interface CommandHost extends Actor<RoutingContext & UsageContext, ConnectionMail> {
  readonly identity: Sender;
  readonly rights: ClientPermissions;
  /** How many it has asked the registry to make, temporary ones aside. */
  destinationsRequested: number;
  /** Answers the command once all earlier ones have taken effect. */
  succeed(command: ClientCommand): void;
  /** Starts `work` once all earlier commands have taken effect, and holds back later ones until it has ended. */
  runAsBarrier(command: ClientCommand, work: (done: Done) => void): void;
  /** As `fence`, but later commands go on meanwhile. It is for a session that waits for the answer anyway. */
  runAfterEarlier(command: ClientCommand, work: (done: Done) => void): void;
  /** Holds back later commands until `work`, which is the rest of this one, calls `resume`. */
  blockCommands(work: (resume: () => void) => void): void;
  /** Holds back later commands during `work`, and then runs this one again, or refuses it. */
  retryAfter(command: ClientCommand, work: (done: Done) => void): void;
}
