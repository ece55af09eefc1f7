import { invariant } from '../../model/errors.js';
import { STAGING_GAP } from '../../model/store/staged-operations.js';

/** The staged messages of the memory store, by the lane or branch that they are for. */
export class MemoryStaging {
  private readonly areas = new Map<string, { readonly first: number; readonly messages: Buffer[] }>();

  /** Returns the position of the first. */
  add(owner: string, lastPosition: number, messages: readonly Buffer[]): number {
    const area = this.areas.get(owner) ?? { first: lastPosition + STAGING_GAP, messages: [] };
    this.areas.set(owner, area);
    for (const view of messages) area.messages.push(Buffer.from(view));
    return area.first + area.messages.length - messages.length;
  }

  commitStaged(owner: string, first: number, count: number): Buffer[] {
    const area = this.areas.get(owner);
    invariant(area && first >= area.first, 'only what is staged is adopted');
    return area.messages.slice(first - area.first, first - area.first + count);
  }

  clear(): void {
    this.areas.clear();
  }
}
