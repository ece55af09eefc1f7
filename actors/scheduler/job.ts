import { jobHandleOf } from '../../model/admin/handles.js';
import { pack, unpack } from '../../model/codec/msgpack.js';
import { asBuffer } from '../../model/codec/mutf8.js';
import type { Destination } from '../../model/destination/destination.js';
import { invariant } from '../../model/errors.js';
import { NO_HEADERS } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import type { NewJob, StoredJob } from '../../model/store/job-operations.js';
import type { StoreId } from '../../model/store/store-id.js';
import type { RouteTo } from '../routing/route.js';
import type { Schedule } from './schedule.js';
import { SCHEDULER, type SchedulerMail } from './scheduler-mail.js';

/** The scheduler's route. Its empty name cannot collide, because no client can create such a destination. */
export const SCHEDULER_ROUTE: RouteTo<SchedulerMail> = {
  destination: 'queue://',
  address: SCHEDULER,
  id: 0,
  owner: null,
};

/** The stored form of a job, apart from its id and due time. Fields may be added, but never changed or removed. */
export interface Job {
  /** A packed envelope. */
  readonly message: Buffer;
  readonly destinations: readonly Destination[];
  readonly schedule: Schedule;
  /** How often the job has fired in its current round. */
  readonly fired: number;
  /** For the redelivery of a poisoned message, the queue or subscription queue that it came from and returns to. */
  readonly backlog: StoreId | null;
  /** The job's original serial, set when the job is rescheduled. */
  readonly firstSerial?: number;
}

export function packJob(job: Job): Buffer {
  return pack(job);
}

export function unpackJob(data: Buffer): Job {
  return unpack<Job>(data);
}

/** Returns the job's handle, which stays the same from one firing to the next. */
export function handleOf({ id, serial, data }: StoredJob): string {
  const { message, firstSerial = serial } = unpackJob(data);
  return jobHandleOf(id, firstSerial, Message.fromPacked(message).envelope);
}

/** Returns the job that replaces this one in the store, with a later due time. */
export function rescheduled({ id, serial, data }: StoredJob, due: number, fired?: number): NewJob {
  const job = unpackJob(data);
  return { id, due, data: packJob({ ...job, fired: fired ?? job.fired, firstSerial: job.firstSerial ?? serial }) };
}

/** A job travels as the body of a message with the same id, so flow control and transactions treat it as any send. */
export function wrapAsJob(message: Message, job: Omit<Job, 'message' | 'fired'>): Message {
  const { envelope } = message;
  return Message.of({
    ...envelope,
    destination: SCHEDULER_ROUTE.destination,
    persistent: true,
    expiration: 0,
    properties: null,
    bodyType: 'bytes',
    compressed: false,
    body: packJob({ ...job, message: message.packed, fired: 0 }),
    headers: { ...NO_HEADERS, foreignId: envelope.headers.foreignId },
  });
}

export function jobDataIn({ envelope: { body } }: Message): Buffer {
  invariant(body, 'the scheduler is sent only the carriers of jobs');
  return asBuffer(body);
}
