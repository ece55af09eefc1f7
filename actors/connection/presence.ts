import { endUse, type Tally } from '../statistics/tallies.js';
import { REGISTRY } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Notice, Route } from '../system/mail.js';

/** What the rest of the broker knows of a connection, consumer or producer. Its destinations count as in use. */
export class Presence {
  readonly tallies: readonly Tally[];
  private key: number | null = null;

  constructor(
    private readonly context: Context,
    routes: readonly Route[],
  ) {
    this.tallies = routes.map(({ destination }) => context.tallies.beginUse(destination));
  }

  announce(subject: Notice<'came'>['subject']): void {
    const { context } = this;
    if (!context.settings.advisorySupport) return;
    this.key = context.newAddress();
    context.send(REGISTRY, { kind: 'came', key: this.key, subject });
  }

  end(): void {
    const { context, key } = this;
    for (const tally of this.tallies) endUse(tally, context.now());
    if (key !== null) context.send(REGISTRY, { kind: 'went', key });
  }
}
