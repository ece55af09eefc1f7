import type { Message } from '../../model/message.js';
import type { Unit, UnitResult } from '../../model/store-operations.js';
import type { Actor } from '../system/actor.js';
import { STORE } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Joint, Outcome } from '../system/mail.js';

/** Whether one part of a unit has to go to the store in pieces. No actor knows the others' parts, so each has a share. */
export function isTooLarge(bytes: number, joint: Joint | null, { bounds }: Context): boolean {
  return bytes * (joint?.parts ?? 1) > bounds.unitBytes;
}

/**
 * Hands the store one part of a unit: `unit`, and what `plan` makes of each stretch of the messages. The store asks for
 * those one at a time, and commits others' units in between, so this one may be overtaken.
 */
export function writeInPieces(
  actor: Actor,
  { unit, joint }: { readonly unit: Unit; readonly joint: Joint | null },
  messages: readonly Message[],
  plan: (piece: readonly Message[]) => Unit,
  then: (outcome: Outcome<UnitResult>) => void,
): void {
  let next = 0;
  const supply = (outcome: Outcome<UnitResult>): void => {
    if (outcome.failure) return then(outcome);
    const start = next;
    for (let room = actor.context.bounds.unitBytes; room > 0 && next < messages.length; next++) {
      room -= messages[next]?.size ?? 0;
    }
    const isLast = next === messages.length;
    actor.ask(STORE, { kind: 'writePiece', unit: plan(messages.slice(start, next)), isLast }, isLast ? then : supply);
  };
  actor.ask(STORE, { kind: 'write', unit, urgent: true, joint, hasPieces: true }, supply);
}
