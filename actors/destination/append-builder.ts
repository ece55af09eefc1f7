import { connectionIdOf } from '../../model/message/envelope.js';
import type { Message } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import type { AppendOperation, ResendCheck, StoreId, WriteBatchResult } from '../../model/store/store-operations.js';
import { laneFor } from '../backlog/entry.js';
import type { Sender } from './enqueue-mail.js';

/** In place of a position: the store had the message already. */
export const RESENT = -1;

/** By place in a batch. A message that was not stored has no element. */
export type Positions = readonly (number | undefined)[];

interface Run extends AppendOperation {
  readonly messages: Buffer[];
  readonly origin: (ResendCheck & { readonly sequences: number[] }) | null;
}

/** Gathers a batch's messages into as few append operations as it can, and works out the positions that they got. */
export class AppendBuilder {
  readonly operations: Run[] = [];
  /** For each operation, the places of its messages in the batch. */
  private readonly places: number[][] = [];

  constructor(
    private readonly destination: StoreId,
    private readonly policy: Policy,
    private readonly sender: Sender | null,
  ) {}

  /** Messages share an operation only if they are given the very same `subscription queues` array. */
  add(message: Message, place: number, subscriptionQueues: readonly StoreId[] | null): void {
    const lane = laneFor(message, this.policy);
    const origin = resendCheckOf(message, this.sender);
    const last = this.operations.at(-1);
    if (last?.lane === lane && last.subscriptionQueues === subscriptionQueues && continues(last.origin, origin)) {
      last.messages.push(message.packed);
      last.origin?.sequences.push(...(origin?.sequences ?? []));
      this.places.at(-1)?.push(place);
    } else {
      this.operations.push({
        op: 'append',
        destination: this.destination,
        lane,
        subscriptionQueues,
        messages: [message.packed],
        origin,
      });
      this.places.push([place]);
    }
  }

  positions(result: WriteBatchResult): Positions {
    const positions: (number | undefined)[] = [];
    for (const [index, places] of this.places.entries()) {
      const { first, resent } = result[index] ?? { first: 0, resent: [] };
      let count = 0;
      let leftOut = 0;
      for (const place of places) {
        if (leftOut < resent.length && resent[leftOut] === count) {
          positions[place] = RESENT;
          leftOut++;
        } else if (first > 0) {
          positions[place] = first + count - leftOut;
        }
        count++;
      }
    }
    return positions;
  }
}

/** A message that a client only passes on keeps its first producer's id, and such ids need not rise. */
export function resendCheckOf(message: Message, sender: Sender | null): Run['origin'] {
  if (sender === null || sender.resends === 'never') return null;
  const { producerId, sequence } = message.envelope;
  if (typeof sequence !== 'number' || sequence <= 0 || connectionIdOf(producerId) !== sender.connectionId) return null;
  return { producerId, sequences: [sequence], mayBeResent: sender.resends === 'does' };
}

/** Leaves out what the store had already. */
export function withoutResends(messages: readonly Message[], positions: Positions): readonly Message[] {
  return positions.includes(RESENT) ? messages.filter((_, place) => positions[place] !== RESENT) : messages;
}

function continues(run: ResendCheck | null, next: ResendCheck | null): boolean {
  if (run === null || next === null) return run === next;
  return run.producerId === next.producerId && (run.sequences.at(-1) ?? 0) < (next.sequences[0] ?? 0);
}
