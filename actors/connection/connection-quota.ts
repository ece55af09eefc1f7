import type { Destination } from '../../model/destination/destination.js';
import { RefusedError } from '../../model/errors.js';
import type { Bounds } from '../../model/limits.js';

/** The parts of an open consumer or producer that take up memory. */
export interface QuotaItem {
  readonly destinations: readonly Destination[];
  readonly selector?: string | null;
}

/** Limits one connection's consumers, or its producers. Each part of a composite destination counts separately. */
export class ConnectionQuota {
  private parts = 0;
  private characters = 0;

  constructor(
    private readonly kind: 'consumers' | 'producers',
    private readonly bounds: Bounds,
  ) {}

  /** Throws a RefusedError if the item would exceed the quota. */
  check(item: QuotaItem): void {
    const { kind, bounds } = this;
    if (this.parts + partsOf(item) > bounds[kind]) {
      const reason = `A connection may have at most ${bounds[kind]} ${kind}, counting each part of a composite name`;
      throw new RefusedError('limit-reached', reason);
    }
    if (this.characters + charactersOf(item) > bounds.declaredCharacters) {
      const reason = `The names and selectors of a connection's ${kind} may have ${bounds.declaredCharacters} characters in all`;
      throw new RefusedError('limit-reached', reason);
    }
  }

  count(item: QuotaItem, change: 1 | -1): void {
    this.parts += change * partsOf(item);
    this.characters += change * charactersOf(item);
  }
}

function partsOf({ destinations }: QuotaItem): number {
  return Math.max(1, destinations.length);
}

function charactersOf({ destinations, selector }: QuotaItem): number {
  return destinations.reduce((sum, { length }) => sum + length, selector?.length ?? 0);
}
