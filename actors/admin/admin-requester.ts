import { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { ReplyValue, IncomingMail, Outcome, RequestBody, RequestKind } from '../system/mail.js';

/** Puts one question to an actor, for someone who is no actor. */
export class AdminRequester extends Actor {
  static ask<K extends RequestKind>(
    context: Context,
    to: Address,
    question: RequestBody<K>,
    then: (outcome: Outcome<ReplyValue<K>>) => void,
  ): void {
    const requester = new AdminRequester(context, context.newAddress());
    context.spawn(requester);
    requester.ask(to, question, then);
    context.retire(requester);
  }

  receive(mail: IncomingMail): void {
    this.unexpected(mail);
  }
}
