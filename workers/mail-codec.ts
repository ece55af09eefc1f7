import type { Address } from '../actors/system/address.js';
import type { Mail } from '../actors/system/mail.js';
import { Message } from '../model/message.js';
import { packBriefly, unpack } from '../model/msgpack.js';

/** Mail for one thread, each piece with its address and with any messages in their packed form. */
export type Batch = [to: Address, mail: object, messages: Buffer[] | null][];

export function addToBatch(batch: Batch, to: Address, mail: Mail): void {
  if ('messages' in mail) batch.push([to, { ...mail, messages: null }, mail.messages.map((message) => message.packed)]);
  else batch.push([to, mail, null]);
}

/** The result holds only until the next value is packed on this thread. */
export function packBatch(batch: Batch): Buffer {
  return packBriefly(batch);
}

/** Messages are views of `record`. */
export function unpackBatch(record: Buffer, deliver: (to: Address, mail: Mail) => void): void {
  for (const [to, mail, packed] of unpack<[Address, Mail, Buffer[] | null][]>(record)) {
    if (packed !== null) Object.assign(mail, { messages: packed.map((bytes) => Message.fromPacked(bytes)) });
    deliver(to, mail);
  }
}
