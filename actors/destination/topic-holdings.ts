import type { Message } from '../../model/message.js';
import { compileSelector, type Selector } from '../../model/selector/selector.js';
import type { StoreId } from '../../model/store-operations.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { HoldingPlan, Reach } from '../system/mail.js';
import { RESENT, type Appends, type Positions } from './appends.js';

interface Holder {
  readonly plan: HoldingPlan;
  readonly selector: Selector | null;
}

/** The holdings of one topic's durable subscriptions, and which messages each of them gets. */
export class TopicHoldings {
  private readonly holders = new Map<Address, Holder>();

  constructor(private readonly context: Context) {}

  get size(): number {
    return this.holders.size;
  }

  /** `past` is what a retroactive subscription starts with. It is not stored for it. */
  add(plan: HoldingPlan, past: readonly Message[]): void {
    const { selector } = plan.subscription;
    const holder = { plan, selector: selector === null ? null : compileSelector(selector) };
    this.holders.set(plan.address, holder);
    this.hand(holder, past, placesFor(holder, past, null), null);
  }

  remove(address: Address): void {
    this.holders.delete(address);
  }

  /** Adds to `appends` what has to be stored, and returns the function that hands the messages out afterwards. */
  plan(
    messages: readonly Message[],
    clientId: string | null,
    reach: Reach,
    appends: Appends,
  ): (positions: Positions) => void {
    const shares = new Map<Holder, readonly number[] | null>();
    for (const holder of this.holders.values()) {
      // A holding's selector has passed a message that comes back to it, and is not asked again.
      if (typeof reach === 'number') shares.set(holder, holder.plan.id === reach ? null : []);
      else shares.set(holder, placesFor(holder, messages, clientId));
    }
    if (messages.some((message) => message.persistent)) addAppends(messages, shares, appends);
    return (positions) => {
      for (const holder of this.holders.values()) {
        const places = shares.get(holder);
        if (places !== undefined) this.hand(holder, messages, places, positions);
        // It came while these were being stored, so they are in neither its replay nor its share.
        else if (holder.plan.retroactive && reach === 'all') {
          const selected = placesFor(holder, messages, clientId) ?? [...messages.keys()];
          this.hand(
            holder,
            messages,
            selected.filter((place) => positions[place] !== RESENT),
            null,
          );
        }
      }
    };
  }

  /** `positions` is null for a replay. */
  private hand(
    holder: Holder,
    batch: readonly Message[],
    places: readonly number[] | null,
    positions: Positions | null,
  ): void {
    const chosen = places ?? [...batch.keys()];
    if (chosen.length === 0) return;
    this.context.send(holder.plan.address, {
      kind: 'arrived',
      messages: places === null ? batch : places.flatMap((place) => batch[place] ?? []),
      positions: positions === null ? [] : chosen.map((place) => positions[place] ?? 0),
    });
  }
}

/** The places in the batch of the messages that the holder gets, or null for all of them. */
function placesFor({ plan, selector }: Holder, messages: readonly Message[], clientId: string | null): number[] | null {
  if (plan.subscription.noLocal && plan.subscription.clientId === clientId) return [];
  if (selector === null) return null;
  return messages.flatMap((message, place) => (selector.matches(message, 0) ? place : []));
}

function addAppends(
  messages: readonly Message[],
  shares: Map<Holder, readonly number[] | null>,
  appends: Appends,
): void {
  const takeAll: StoreId[] = [];
  const selecting: (StoreId[] | undefined)[] = [];
  for (const [{ plan }, places] of shares) {
    if (places === null) takeAll.push(plan.id);
    else for (const place of places) (selecting[place] ??= []).push(plan.id);
  }
  // Neighbours that the same holdings select share one list, and so one operation.
  let lastSelecting: readonly StoreId[] = [];
  let holdings: readonly StoreId[] = takeAll;
  messages.forEach((message, place) => {
    const ids = selecting[place] ?? [];
    if (ids.length !== lastSelecting.length || ids.some((id, index) => id !== lastSelecting[index])) {
      lastSelecting = ids;
      holdings = takeAll.concat(ids);
    }
    if (message.persistent && holdings.length > 0) appends.add(message, place, holdings);
  });
}
