import type { Message } from '../../model/message.js';
import type { Policy } from '../../model/settings.js';
import type { AppendOperation, StoreId, UnitResult } from '../../model/store-operations.js';
import { laneFor } from '../backlog/entry.js';

/** Gathers a batch's messages into as few append operations as it can, and works out the positions that they got. */
export class Appends {
  readonly operations: (AppendOperation & { readonly messages: Buffer[] })[] = [];
  /** For each operation, the places of its messages in the batch. */
  private readonly places: number[][] = [];

  constructor(
    private readonly destination: StoreId,
    private readonly policy: Policy,
  ) {}

  /** Messages share an operation only if they are given the very same `holdings` array. */
  add(message: Message, place: number, holdings: readonly StoreId[] | null): void {
    const lane = laneFor(message, this.policy);
    const last = this.operations.at(-1);
    if (last?.lane === lane && last.holdings === holdings) {
      last.messages.push(message.packed);
      this.places.at(-1)?.push(place);
    } else {
      this.operations.push({ op: 'append', destination: this.destination, lane, holdings, messages: [message.packed] });
      this.places.push([place]);
    }
  }

  /** By place in the batch. Messages that were not stored have no element. */
  positions(result: UnitResult): (number | undefined)[] {
    const positions: (number | undefined)[] = [];
    for (const [index, places] of this.places.entries()) {
      let position = result[index] ?? 0;
      if (position > 0) for (const place of places) positions[place] = position++;
    }
    return positions;
  }
}
