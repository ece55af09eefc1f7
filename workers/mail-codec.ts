import type { Address } from '../actors/system/address.js';
import type { Mail } from '../actors/system/mail.js';
import { ByteWriter } from '../model/byte-writer.js';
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

/*
 * A batch crosses as one record: all its messages end to end, then its mail, and last where the mail begins. In the
 * mail, a list of messages is replaced by the offsets at which they end.
 */
const OFFSET_BYTES = 4;
/** Room beyond this is given back after the record that needed it. */
const KEPT_BYTES = 16 * 1024 * 1024;
const out = new ByteWriter();

/** Mail for one thread, each piece with its address. */
export type Batch = { readonly to: Address; readonly mail: Mail }[];

type PackedLetter = [to: Address, mail: object];

/** The result holds only until the next batch is packed on this thread. */
export function packBatch(batch: Batch): Buffer {
  out.truncate(0);
  out.reclaim();
  const letters = batch.map(({ to, mail }): PackedLetter => [to, withoutMessages(mail)]);
  const mailBegins = out.length;
  out.bytes(codec.packBriefly(letters));
  out.reserve(OFFSET_BYTES);
  out.end = out.buffer.writeUInt32LE(mailBegins, out.end);
  const record = out.take();
  if (out.buffer.length > KEPT_BYTES) out.release();
  return record;
}

/** Messages are views of `record`. */
export function unpackBatch(record: Buffer, deliver: (to: Address, mail: Mail) => void): void {
  const mailEnds = record.length - OFFSET_BYTES;
  let start = 0;
  const bytesUpTo = (end: number): Buffer => {
    const packed = record.subarray(start, end);
    start = end;
    return packed;
  };
  const messageUpTo = (end: number): Message => Message.fromPacked(bytesUpTo(end));
  for (const [to, mail] of codec.unpack<PackedLetter[]>(record.subarray(record.readUInt32LE(mailEnds), mailEnds))) {
    if ('messages' in mail) mail.messages = (mail.messages as number[]).map(messageUpTo);
    if ('unit' in mail) {
      for (const operation of mail.unit as { op: string; messages: unknown[] }[]) {
        if (operation.op === 'append') operation.messages = (operation.messages as number[]).map(bytesUpTo);
      }
    }
    // With its messages back, it is as it was sent.
    deliver(to, mail as Mail);
  }
}

function withoutMessages(mail: Mail): object {
  if ('messages' in mail) return { ...mail, messages: mail.messages.map(append) };
  if (mail.kind !== 'write') return mail;
  const unit = mail.unit.map((operation) =>
    operation.op === 'append' ? { ...operation, messages: operation.messages.map(appendPacked) } : operation,
  );
  return { ...mail, unit };
}

function appendPacked(packed: Buffer): number {
  out.bytes(packed);
  return out.length;
}

function append(message: Message): number {
  message.writeTo(out);
  return out.length;
}
