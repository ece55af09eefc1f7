import { invariant } from '../../model/errors.js';
import type { SpilledMessages } from '../../model/store/overflow-operations.js';

/** Throws if the messages could only come from a bug. `lastPosition` is -1 for an empty spool. */
export function checkSpilled({ positions, marks, messages }: SpilledMessages, lastPosition: number): void {
  invariant(
    positions.length === messages.length && marks.length === messages.length,
    'each spilled message has one position and one mark',
  );
  let previous = lastPosition;
  for (const position of positions) {
    invariant(Number.isSafeInteger(position) && position > previous, "a spool's positions are whole numbers that rise");
    previous = position;
  }
}
