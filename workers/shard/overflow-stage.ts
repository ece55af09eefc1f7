import type { Address } from '../../actors/system/address.js';
import type { ReplyAddress, Outcome, MailOf, Reply } from '../../actors/system/mail.js';
import type { OverflowMail } from '../../actors/system/overflow-mail.js';
import { messageOf } from '../../model/errors.js';
import type { SpoolRequest } from '../../model/store/overflow-operations.js';
import type { Overflow } from '../../storage/overflow/overflow.js';

/** Serves the requests of one shard's actors to the shard's overflow files. */
export class OverflowStage {
  /** Replies go out in the order of their requests, so a page is never older than a removal confirmed before it. */
  private replies: Promise<void> = Promise.resolve();

  constructor(
    private readonly overflow: Overflow,
    private readonly send: (to: Address, mail: Reply) => void,
  ) {}

  /** Resolves when all requests so far have been answered. */
  get answered(): Promise<void> {
    return this.replies;
  }

  receive(mail: MailOf<OverflowMail>): void {
    switch (mail.kind) {
      case 'spill':
        return this.overflow.append(mail.spool, mail.spilled);
      case 'readSpool':
        return this.reply(mail, this.read(mail.page));
      case 'removeSpilled':
        this.overflow.remove(mail.spool, mail.positions);
        return this.reply(mail, Promise.resolve({ failure: null, value: null }));
      case 'dropSpool':
        this.overflow.drop(mail.spool);
    }
  }

  private async read(page: SpoolRequest): Promise<Outcome<unknown>> {
    try {
      return { failure: null, value: await this.overflow.read(page) };
    } catch (error) {
      return { failure: { code: 'store-failed', reason: `An overflow file could not be read: ${messageOf(error)}` } };
    }
  }

  private reply({ from, token }: ReplyAddress, outcome: Promise<Outcome<unknown>>): void {
    this.replies = this.replies.then(async () => this.send(from, { kind: 'reply', token, ...(await outcome) }));
  }
}
