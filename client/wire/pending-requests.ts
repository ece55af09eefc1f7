import { SequenceList } from '../../model/support/sequence-list.js';

/** Commands in the order in which they were written. Their ids need not rise: they wrap, and sends wait for windows. */
export class PendingRequests<Command> {
  private readonly commands = new SequenceList<Command>();
  private readonly places = new Map<number, number>();
  private lastPlace = 0;

  add(commandId: number, command: Command): void {
    this.places.set(commandId, ++this.lastPlace);
    this.commands.push(this.lastPlace, command);
  }

  has(commandId: number): boolean {
    return this.places.has(commandId);
  }

  take(commandId: number): Command | undefined {
    const place = this.places.get(commandId);
    this.places.delete(commandId);
    return place === undefined ? undefined : this.commands.remove(place);
  }

  all(): Command[] {
    return this.commands.values();
  }
}
