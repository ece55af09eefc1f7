import type { Address } from '../actors/system/address.js';
import type { Mail } from '../actors/system/mail.js';
import { Message } from '../model/message.js';
import { ShapedCodec } from '../model/msgpack.js';

/** Of all that crosses for each message. Spelling out the keys would cost more than the values do. */
const codec = new ShapedCodec([
  ['kind', 'token', 'failure', 'value'],
  ['kind', 'messages', 'reach', 'transaction', 'sender', 'from', 'token'],
  ['clientId', 'connectionId', 'resends'],
  ['kind', 'source', 'messages', 'redeliveries', 'groupStarts'],
  ['kind', 'consumer', 'tags', 'credit'],
  ['lastTag', 'bytes'],
  ['kind', 'topic', 'messages', 'rotate', 'from', 'token'],
  ['kind', 'unit', 'urgent', 'joint', 'from', 'token'],
  ['op', 'destination', 'lane', 'holdings', 'messages', 'origin'],
  ['producerId', 'sequences', 'mayBeResent'],
  ['op', 'backlog', 'lane', 'positions'],
  ['first', 'resent'],
]);

/** Mail for one thread, each piece with its address and with any messages in their packed form. */
export type Batch = [to: Address, mail: object, messages: Buffer[] | null][];

export function addToBatch(batch: Batch, to: Address, mail: Mail): void {
  if ('messages' in mail) batch.push([to, { ...mail, messages: null }, mail.messages.map((message) => message.packed)]);
  else batch.push([to, mail, null]);
}

/** The result holds only until the next value is packed on this thread. */
export function packBatch(batch: Batch): Buffer {
  return codec.packBriefly(batch);
}

/** Messages are views of `record`. */
export function unpackBatch(record: Buffer, deliver: (to: Address, mail: Mail) => void): void {
  for (const [to, mail, packed] of codec.unpack<[Address, Mail, Buffer[] | null][]>(record)) {
    if (packed !== null) Object.assign(mail, { messages: packed.map((bytes) => Message.fromPacked(bytes)) });
    deliver(to, mail);
  }
}
