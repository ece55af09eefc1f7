import type { CommandOf } from '../client.js';
import type { Context } from '../system/context.js';
import type { Route } from '../system/mail.js';
import type { Steps } from '../system/pacer.js';
import type { ConnectionReport } from '../system/reports.js';
import { Declarations, type Declaration } from './declarations.js';
import { Presence } from './presence.js';

/** The producers that a client has declared. A send needs none; they matter to advisories, statistics and inactivity. */
export class Producers {
  private readonly open = new Map<string, Declaration & { readonly presence: Presence }>();
  private readonly declarations: Declarations;

  constructor(private readonly context: Context) {
    this.declarations = new Declarations('producers', context.bounds);
  }

  /** Throws a RefusedError if there is no room for it. */
  check(command: CommandOf<'addProducer'>): void {
    if (!this.open.has(command.id)) this.declarations.check(command);
  }

  add({ id, destinations, windowSize }: CommandOf<'addProducer'>, routes: readonly Route[]): void {
    if (this.open.has(id)) return;
    const presence = new Presence(this.context, routes);
    this.open.set(id, { destinations, presence });
    this.declarations.count({ destinations }, 1);
    for (const tally of presence.tallies) tally.producers++;
    if (destinations.length > 0 || this.context.settings.anonymousProducerAdvisorySupport) {
      presence.announce({ about: 'producer', id, destinations, windowSize });
    }
  }

  remove(id: string): void {
    const producer = this.open.get(id);
    if (producer === undefined) return;
    this.open.delete(id);
    this.declarations.count(producer, -1);
    for (const tally of producer.presence.tallies) tally.producers--;
    producer.presence.end();
  }

  *removeAll(): Steps {
    for (const id of this.open.keys()) {
      this.remove(id);
      yield 1;
    }
  }

  list(): ConnectionReport['producers'] {
    return [...this.open].map(([id, { destinations }]) => ({ id, destinations }));
  }
}
