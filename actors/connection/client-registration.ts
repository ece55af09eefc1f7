import { endUse, type DestinationCounters } from '../statistics/shard-counters.js';
import { REGISTRY } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Notice, Route } from '../system/mail.js';

/** What the rest of the broker knows of a connection, consumer or producer. Its destinations count as in use. */
export class ClientRegistration {
  readonly counters: readonly DestinationCounters[];
  private key: number | null = null;

  constructor(
    private readonly context: Context,
    routes: readonly Route[],
  ) {
    this.counters = routes.map(({ destination }) => context.counters.beginUse(destination));
  }

  announce(subject: Notice<'clientAdded'>['subject']): void {
    const { context } = this;
    if (!context.settings.advisorySupport) return;
    this.key = context.newAddress();
    context.send(REGISTRY, { kind: 'clientAdded', key: this.key, subject });
  }

  end(): void {
    const { context, key } = this;
    for (const tally of this.counters) endUse(tally, context.now());
    if (key !== null) context.send(REGISTRY, { kind: 'clientRemoved', key });
  }
}
