import type { Message } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import type { StoreId } from '../../model/store/store-operations.js';
import { laneFor } from '../backlog/entry.js';
import type { StoredTopic } from '../backlog/paging/pager.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Notice } from '../system/mail.js';
import { RESENT, type AppendBuilder, type Positions } from './append-builder.js';
import type { SharedSubscription } from './subscription-table.js';
import type { StoredRange } from '../backlog/stored-range.js';
import type { DeliveryScope } from './enqueue-mail.js';
import type { SubscriptionQueueMail } from './queue-mail.js';

export interface DurableMember {
  readonly id: StoreId;
  readonly address: Address<SubscriptionQueueMail>;
  readonly subscription: SharedSubscription;
  readonly retroactive: boolean;
}

/** The subscription queues of one topic's durable subscriptions, and which messages each of them gets. */
export class TopicSubscriptionQueues implements StoredTopic {
  private readonly holders = new Map<Address, DurableMember>();

  constructor(
    private readonly context: Context,
    readonly id: StoreId,
    private readonly policy: Policy,
  ) {}

  get size(): number {
    return this.holders.size;
  }

  /** `past` is what a retroactive subscription starts with. It is not stored for it. */
  add(holder: DurableMember, past: readonly Message[]): void {
    this.holders.set(holder.address, holder);
    this.hand(holder, past, placesFor(holder, past, null), null);
  }

  remove(address: Address): DurableMember | undefined {
    const holder = this.holders.get(address);
    this.holders.delete(address);
    return holder;
  }

  /** Adds to `appends` what has to be stored, and returns the function that hands the messages out afterwards. */
  plan(
    messages: readonly Message[],
    clientId: string | null,
    reach: DeliveryScope,
    appends: AppendBuilder,
  ): (positions: Positions) => void {
    const shares = new Map<DurableMember, readonly number[] | null>();
    for (const holder of this.holders.values()) {
      // A subscription queue's selector has passed a message that comes back to it, and is not asked again.
      if (typeof reach === 'number') shares.set(holder, holder.id === reach ? null : []);
      else shares.set(holder, placesFor(holder, messages, clientId));
    }
    if (messages.some((message) => message.persistent)) addAppends(messages, shares, appends);
    return (positions) => {
      // Those that take the whole batch share one notice, which keeps the work for each of them constant.
      let whole: Notice<'arrived'> | undefined;
      for (const holder of this.holders.values()) {
        const places = shares.get(holder);
        if (places === null) this.context.send(holder.address, (whole ??= this.arrivalOf(messages, positions)));
        else if (places !== undefined) this.hand(holder, messages, places, positions);
        // It came while these were being stored, so they are in neither its replay nor its share.
        else if (holder.retroactive && reach === 'all') {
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

  private arrivalOf(messages: readonly Message[], positions: Positions): Notice<'arrived'> {
    const run = runOf(messages, positions, this.policy);
    return { kind: 'arrived', messages, positions: messages.map((_, place) => positions[place] ?? 0), run };
  }

  /** `positions` is null for a replay. */
  private hand(
    holder: DurableMember,
    batch: readonly Message[],
    places: readonly number[] | null,
    positions: Positions | null,
  ): void {
    const chosen = places ?? [...batch.keys()];
    if (chosen.length === 0) return;
    this.context.send(holder.address, {
      kind: 'arrived',
      messages: places === null ? batch : places.flatMap((place) => batch[place] ?? []),
      positions: positions === null ? [] : chosen.map((place) => positions[place] ?? 0),
      run: null,
    });
  }
}

/** The places in the batch of the messages that the holder gets, or null for all of them. */
function placesFor(
  { subscription: { record, selector } }: DurableMember,
  messages: readonly Message[],
  clientId: string | null,
): number[] | null {
  if (record.noLocal && record.clientId === clientId) return [];
  if (selector === null) return null;
  return messages.flatMap((message, place) => (selector.matches(message, 0) ? place : []));
}

/** Null unless all the messages were stored, one after another in one lane. */
function runOf(messages: readonly Message[], positions: Positions, policy: Policy): StoredRange | null {
  const [oldest] = messages;
  const first = positions[0] ?? 0;
  if (oldest === undefined || first <= 0) return null;
  const lane = laneFor(oldest, policy);
  let [bytes, largestSize, earliestExpiry] = [0, 0, Infinity];
  for (const [place, message] of messages.entries()) {
    if (positions[place] !== first + place || laneFor(message, policy) !== lane) return null;
    bytes += message.packed.length;
    largestSize = Math.max(largestSize, message.size);
    if (message.expires) earliestExpiry = Math.min(earliestExpiry, Number(message.envelope.expiration));
  }
  const arrivedAt = oldest.envelope.brokerInTime;
  return { lane, first, count: messages.length, bytes, largestSize, arrivedAt, earliestExpiry };
}

function addAppends(
  messages: readonly Message[],
  shares: Map<DurableMember, readonly number[] | null>,
  appends: AppendBuilder,
): void {
  const takeAll: StoreId[] = [];
  const selecting: (StoreId[] | undefined)[] = [];
  for (const [{ id }, places] of shares) {
    if (places === null) takeAll.push(id);
    else for (const place of places) (selecting[place] ??= []).push(id);
  }
  // Neighbours that the same subscription queues select share one list, and so one operation.
  let lastSelecting: readonly StoreId[] = [];
  let subscriptionQueues: readonly StoreId[] = takeAll;
  messages.forEach((message, place) => {
    const ids = selecting[place] ?? [];
    if (ids.length !== lastSelecting.length || ids.some((id, index) => id !== lastSelecting[index])) {
      lastSelecting = ids;
      subscriptionQueues = takeAll.concat(ids);
    }
    if (message.persistent && subscriptionQueues.length > 0) appends.add(message, place, subscriptionQueues);
  });
}
