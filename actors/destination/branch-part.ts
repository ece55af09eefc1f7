import type { BranchPart } from '../../model/branch-operations.js';
import type { Unit } from '../../model/store-operations.js';
import type { Actor } from '../system/actor.js';
import { STORE } from '../system/address.js';
import type { Request } from '../system/mail.js';

/** Hands the store one actor's part of a branch that is being prepared. A temporary destination has none. */
export function storeBranchPart(actor: Actor, request: Request<'prepare'>, part: BranchPart | null): void {
  const { branch, joint } = request;
  const unit: Unit = part && part.messages.length + part.held.length > 0 ? [{ op: 'addBranchPart', branch, part }] : [];
  actor.request(STORE, { kind: 'write', unit, urgent: true, joint }, (failure) => actor.conclude(request, failure));
}
