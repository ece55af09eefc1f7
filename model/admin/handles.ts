// A handle names one message in one queue, or one job. It consists of a position, which the store never reuses, and a
// digest of the content, which distinguishes the same position in another store or in a restored backup.
import { createHash } from 'node:crypto';
import { messageIdOf, type Envelope } from '../message/envelope.js';
import { jobSlotOf } from '../store/job-slot.js';

const DIGEST_CHARACTERS = 12;
const JOB_HANDLE = /^j-([\da-f]{1,12})-(\d{1,14})-[\da-f]+$/;

export function digestOf(...parts: readonly (string | number)[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, DIGEST_CHARACTERS);
}

/** No two messages in the same `scope` ever have the same `place`. */
export function messageHandleOf(place: string, scope: string, envelope: Envelope): string {
  return `${place}-${digestOf(scope, messageIdOf(envelope), envelope.brokerInTime)}`;
}

export function positionInHandle(messageHandle: string): string {
  return messageHandle.slice(0, -DIGEST_CHARACTERS - 1);
}

export function jobHandleOf(id: string, firstSerial: number, envelope: Envelope): string {
  return `j-${jobSlotOf(id).toString(16)}-${firstSerial}-${digestOf(id, envelope.destination, envelope.brokerInTime)}`;
}

/**
 * Returns where to look for the job, or null if the text is not a handle. An id has colons, so it is never a handle.
 */
export function parseJobHandle(text: string): { readonly slot: number; readonly firstSerial: number } | null {
  const [, slot, firstSerial] = JOB_HANDLE.exec(text) ?? [];
  return slot === undefined ? null : { slot: Number.parseInt(slot, 16), firstSerial: Number(firstSerial) };
}
