import { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Answer, Incoming, Outcome, Question, RequestKind } from '../system/mail.js';

/** Puts one question to an actor, for someone who is no actor. */
export class Envoy extends Actor {
  static ask<K extends RequestKind>(
    context: Context,
    to: Address,
    question: Question<K>,
    then: (outcome: Outcome<Answer<K>>) => void,
  ): void {
    const envoy = new Envoy(context, context.newAddress());
    context.spawn(envoy);
    envoy.ask(to, question, then);
    context.retire(envoy);
  }

  receive(mail: Incoming): void {
    this.unexpected(mail);
  }
}
