// A handle names one message in one queue, or one job. It is a place, which the store never gives out again, and a digest
// of what is there, which tells it from the same place in another store or in one that was restored from a backup.
import { createHash } from 'node:crypto';
import { messageIdOf, type Envelope } from '../message/envelope.js';
import { jobSlotOf } from '../store/job-slot.js';

const DIGEST_CHARACTERS = 12;
const JOB_HANDLE = /^j-([\da-f]{1,12})-(\d{1,14})-[\da-f]+$/;

export function digestOf(...parts: readonly (string | number)[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, DIGEST_CHARACTERS);
}

/** `scope` is that within which no two messages ever have the same `place`. */
export function messageHandleOf(place: string, scope: string, envelope: Envelope): string {
  return `${place}-${digestOf(scope, messageIdOf(envelope), envelope.brokerInTime)}`;
}

export function positionInHandle(messageHandle: string): string {
  return messageHandle.slice(0, -DIGEST_CHARACTERS - 1);
}

export function jobHandleOf(id: string, firstSerial: number, envelope: Envelope): string {
  return `j-${jobSlotOf(id).toString(16)}-${firstSerial}-${digestOf(id, envelope.destination, envelope.brokerInTime)}`;
}

/** Where to look for the job. Null if the text is no handle; an id never is, as it has colons. */
export function parseJobHandle(text: string): { readonly slot: number; readonly firstSerial: number } | null {
  const [, slot, firstSerial] = JOB_HANDLE.exec(text) ?? [];
  return slot === undefined ? null : { slot: Number.parseInt(slot, 16), firstSerial: Number(firstSerial) };
}
