import { SequenceList } from '../../model/support/sequence-list.js';

/** Commands in the order in which they were written. Their ids need not rise: they wrap, and sends wait for windows. */
export class PendingRequests<Command> {
  private readonly commands = new SequenceList<Command>();
  private readonly sequenceById = new Map<number, number>();
  private lastSequence = 0;

  add(commandId: number, command: Command): void {
    this.sequenceById.set(commandId, ++this.lastSequence);
    this.commands.push(this.lastSequence, command);
  }

  has(commandId: number): boolean {
    return this.sequenceById.has(commandId);
  }

  take(commandId: number): Command | undefined {
    const sequence = this.sequenceById.get(commandId);
    this.sequenceById.delete(commandId);
    return sequence === undefined ? undefined : this.commands.remove(sequence);
  }

  all(): Command[] {
    return this.commands.values();
  }
}
