import { messageLength } from '../../../model/store/segment-reference.js';
import { Kind, type Key } from '../keys.js';
import { damagedRecordError } from '../records.js';
import { removeMessage } from '../segments.js';
import { PositionBlocks } from './position-blocks.js';
import { StoredLane } from './stored-lane.js';

/** Part of the stored format. */
const POSITIONS_PER_BLOCK = 128;

/** The one copy of a topic's messages. Each goes when the last subscription queue releases it. */
export class TopicLane extends StoredLane {
  /**
   * Two numbers for each position: how many subscription queues have the message, and its length. They are kept apart from the
   * messages, so that a release neither reads nor rewrites one.
   */
  private readonly references = new PositionBlocks(this.records, POSITIONS_PER_BLOCK, (start) =>
    this.key(Kind.references, start),
  );

  /** Returns the position of the first. */
  append(messages: readonly Buffer[], holders: number): number {
    const firstPosition = this.appendMessages(messages);
    messages.forEach((message, index) => this.refer(firstPosition + index, holders, messageLength(message)));
    return firstPosition;
  }

  appendStaged(firstPosition: number, lengths: readonly number[], holders: number): void {
    this.countIn(firstPosition, lengths);
    lengths.forEach((length, index) => this.refer(firstPosition + index, holders, length));
  }

  /** Returns the length of the message. */
  release(position: number): number {
    const block = this.references.blockAt(position);
    const index = 2 * (position - block.start);
    const holders = block.numbers[index];
    const messageBytes = block.numbers[index + 1];
    if (!holders || messageBytes === undefined) {
      if (this.records.isSpeculative) return 0;
      throw damagedRecordError(this.key(Kind.message, position), 'has no reference count');
    }
    block.changed = true;
    block.numbers[index] = holders - 1;
    if (holders === 1) {
      block.numbers[index + 1] = 0;
      removeMessage(this.records, this.messageKey(position), messageBytes);
      this.countOut(messageBytes);
    }
    return messageBytes;
  }

  messageKey(position: number): Key {
    return this.key(Kind.message, position);
  }

  override save(): void {
    super.save();
    this.references.save();
  }

  private refer(position: number, holders: number, length: number): void {
    const block = this.references.blockAt(position);
    while (block.numbers.length < 2 * (position - block.start)) block.numbers.push(0);
    block.numbers.push(holders, length);
    block.changed = true;
  }
}
