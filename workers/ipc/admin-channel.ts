import { AdminRequester } from '../../actors/admin/admin-requester.js';
import { threadOf } from '../../actors/system/address.js';
import type { Context } from '../../actors/system/context.js';
import type { ReplyValue, Outcome, RequestBody, PlainRequestKind, AddressFor } from '../../actors/system/mail.js';
import { RefusedError } from '../../model/errors.js';
import { pack, unpack } from '../../model/codec/msgpack.js';
import { asBuffer } from '../../model/codec/mutf8.js';
import { allShardAgents, type ShardAgentMail } from '../../actors/shard-agent-mail.js';

/** Takes a packed question to one shard, and brings back the packed outcome. */
export type AdminRequestSender = (shard: number, question: Uint8Array) => Promise<Uint8Array>;

/** The way to the actors of one run of the shards, from outside. Addresses mean nothing on another line. */
export class AdminChannel {
  constructor(
    readonly shardCount: number,
    private readonly carry: AdminRequestSender,
  ) {}

  /** Rejects with a RefusedError. */
  async ask<K extends PlainRequestKind>(to: AddressFor<K>, question: RequestBody<K>): Promise<ReplyValue<K>> {
    const shard = threadOf(to) < this.shardCount ? threadOf(to) : 0;
    const outcome = unpack<Outcome<ReplyValue<K>>>(asBuffer(await this.carry(shard, packAlone([to, question]))));
    if (outcome.failure) throw new RefusedError(outcome.failure.code, outcome.failure.reason);
    return outcome.value;
  }

  askEveryShard<K extends keyof ShardAgentMail & PlainRequestKind>(question: RequestBody<K>): Promise<ReplyValue<K>[]> {
    return Promise.all(allShardAgents(this.shardCount).map((shardAgent) => this.ask<K>(shardAgent, question)));
  }
}

/** The shard's end of a line. */
export function handleAdminRequest(context: Context, packed: Uint8Array): Promise<Uint8Array> {
  const [to, question] = unpack<[AddressFor<PlainRequestKind>, RequestBody<PlainRequestKind>]>(asBuffer(packed));
  return new Promise((resolve) => AdminRequester.ask(context, to, question, (outcome) => resolve(packAlone(outcome))));
}

/** Posting a slice to another thread would copy the whole block that it is part of. */
function packAlone(value: unknown): Uint8Array {
  return new Uint8Array(pack(value));
}
