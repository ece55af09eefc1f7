import { invariant, type Failure } from '../../model/errors.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { Address } from './address.js';
import type { Context } from './context.js';
import type {
  ReplyValue,
  ReplyAddress,
  IncomingMail,
  Outcome,
  RequestBody,
  Reply,
  Request,
  RequestKind,
} from './mail.js';
import type { Report } from './reports.js';

/** Called once, when a piece of work has ended. */
export type Done = (failure: Failure | null) => void;

/** A synchronous state machine with an address. It touches nothing but its context. */
export abstract class Actor {
  private readonly awaiting = new SequenceList<(outcome: Outcome<never>) => void>();
  private lastToken = 0;

  constructor(
    readonly context: Context,
    readonly address: Address,
  ) {}

  abstract receive(mail: IncomingMail): void;

  report(): Report | null {
    return null;
  }

  get awaitsReplies(): boolean {
    return this.awaiting.size > 0;
  }

  /** Every request gets exactly one reply, even from an actor that has gone. Returns the request's token. */
  ask<K extends RequestKind>(
    to: Address,
    question: RequestBody<K>,
    then: (outcome: Outcome<ReplyValue<K>>) => void,
  ): number {
    const token = ++this.lastToken;
    this.awaiting.push(token, then);
    // The compiler cannot tie a generic question to its member of the union.
    this.context.send(to, Object.assign(question, { from: this.address, token }) as unknown as Request);
    return token;
  }

  /** For requests whose reply has no value. */
  request<K extends RequestKind>(to: Address, question: RequestBody<K>, done: Done): void {
    this.ask(to, question, (outcome) => done(outcome.failure));
  }

  answer<K extends RequestKind>(request: { readonly kind: K } & ReplyAddress, value: ReplyValue<K>): void {
    this.context.send(request.from, { kind: 'reply', token: request.token, failure: null, value });
  }

  /** Ends a request whose reply has no value, or refuses any request. */
  conclude({ from, token }: ReplyAddress, failure: Failure | null): void {
    this.context.send(
      from,
      failure ? { kind: 'reply', token, failure } : { kind: 'reply', token, failure, value: null },
    );
  }

  takeReply(reply: Reply): void {
    const then = this.awaiting.remove(reply.token);
    invariant(then, 'a reply answers an open request');
    // `ask` paired this token with a callback for the value that its kind of request yields.
    then(reply as Outcome<never>);
  }

  /** Gives back the room that its past requests took. */
  protected trim(): void {
    this.awaiting.trim();
  }

  protected unexpected(mail: IncomingMail): never {
    throw new Error(`broken invariant: a ${this.constructor.name} was sent "${mail.kind}"`);
  }
}

/** Starts `work` on every item at once, and calls `done` when all have ended, with the first failure. */
export function gather<Item>(items: Iterable<Item>, work: (item: Item, done: Done) => void, done: Done): void {
  let open = 1;
  let firstFailure: Failure | null = null;
  const ended: Done = (failure) => {
    firstFailure ??= failure;
    if (--open === 0) done(firstFailure);
  };
  for (const item of items) {
    open++;
    work(item, ended);
  }
  ended(null);
}
