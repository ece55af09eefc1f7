import { keysOfLane, Kind, type Key } from '../keys.js';
import { removeMessage, storedLength } from '../segments.js';
import { BacklogLane } from './stored-lane.js';

/** A queue's lane has exactly the messages whose records exist. */
export class QueueLane extends BacklogLane {
  /** Returns the position of the first message. */
  append(messages: readonly Buffer[]): number {
    return this.appendMessages(messages);
  }

  appendStaged(firstPosition: number, lengths: readonly number[]): void {
    this.addToTotals(firstPosition, lengths);
  }

  protected has(position: number): boolean {
    return this.records.has(this.key(Kind.message, position));
  }

  protected take(position: number): number | undefined {
    const key = this.key(Kind.message, position);
    const messageBytes = storedLength(this.records, key);
    if (messageBytes !== undefined) removeMessage(this.records, key, messageBytes);
    return messageBytes;
  }

  protected *positions(from: number, to: number): Generator<number> {
    for (const key of this.records.keys(keysOfLane(Kind.message, this.id, this.number, from, to))) yield key.position;
  }

  protected messageKey(position: number): Key {
    return this.key(Kind.message, position);
  }
}
