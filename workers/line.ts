import { Envoy } from '../actors/operator/envoy.js';
import { allStewards, threadOf, type Address } from '../actors/system/address.js';
import type { Context } from '../actors/system/context.js';
import type { Answer, Outcome, Question, RequestKind } from '../actors/system/mail.js';
import { RefusedError } from '../model/errors.js';
import { pack, unpack } from '../model/msgpack.js';
import { asBuffer } from '../model/mutf8.js';

/** Takes a packed question to one shard, and brings back the packed outcome. */
export type Carrier = (shard: number, question: Uint8Array) => Promise<Uint8Array>;

/** The way to the actors of one run of the shards, from outside. Addresses mean nothing on another line. */
export class Line {
  constructor(
    readonly shardCount: number,
    private readonly carry: Carrier,
  ) {}

  /** Rejects with a RefusedError. */
  async ask<K extends RequestKind>(to: Address, question: Question<K>): Promise<Answer<K>> {
    const shard = threadOf(to) < this.shardCount ? threadOf(to) : 0;
    const outcome = unpack<Outcome<Answer<K>>>(asBuffer(await this.carry(shard, packAlone([to, question]))));
    if (outcome.failure) throw new RefusedError(outcome.failure.code, outcome.failure.reason);
    return outcome.value;
  }

  askEveryShard<K extends RequestKind>(question: Question<K>): Promise<Answer<K>[]> {
    return Promise.all(allStewards(this.shardCount).map((steward) => this.ask<K>(steward, question)));
  }
}

/** The shard's end of a line. */
export function answerCall(context: Context, packed: Uint8Array): Promise<Uint8Array> {
  const [to, question] = unpack<[Address, Question<RequestKind>]>(asBuffer(packed));
  return new Promise((resolve) => Envoy.ask(context, to, question, (outcome) => resolve(packAlone(outcome))));
}

/** Posting a slice to another thread would copy the whole block that it is part of. */
function packAlone(value: unknown): Uint8Array {
  return new Uint8Array(pack(value));
}
