import { Actor } from '../system/actor.js';
import type { Context } from '../system/context.js';
import type { Outcome, RequestBody, PlainRequestKind, AddressFor } from '../system/mail.js';

/** Sends one admin request to an actor, on behalf of code that is not an actor. */
export class AdminRequester extends Actor {
  static ask(
    context: Context,
    to: AddressFor<PlainRequestKind>,
    request: RequestBody<PlainRequestKind>,
    then: (outcome: Outcome<unknown>) => void,
  ): void {
    const requester = new AdminRequester(context, context.newAddress());
    context.spawn(requester);
    requester.ask(to, request, then);
    context.retire(requester);
  }

  /** The requester gets only replies, which do not pass through `receive`. */
  receive(): void {}
}
