// The response schemas, for the OpenAPI description. The compiler checks each against its type in model/.
import { z } from 'zod';
import type { BulkOperationResult, WithHandle } from '../../model/admin/administration.js';
import { STAGES, type StageView, type Threads, type ThreadView } from '../../model/admin/thread-views.js';
import type * as views from '../../model/admin/views.js';
import { CAUSES, DROP_REASONS, LIMITS } from '../../model/admin/views.js';
import { DESTINATION_KINDS } from '../../model/destination/destination.js';

type Fields<View> = { [Name in keyof View]-?: z.ZodType<View[Name]> };

function view<View>(id: string, fields: Fields<View>): z.ZodType<View> {
  // Zod cannot work out the type of an object whose fields are generic.
  return z.object(fields).meta({ id }) as unknown as z.ZodType<View>;
}

const text = z.string();
const flag = z.boolean();
const number = z.number();
const time = z.number().describe('Epoch milliseconds');
const destination = z.templateLiteral([z.enum(DESTINATION_KINDS), '://', z.string()]);

function listOf<Item>(item: z.ZodType<Item>): z.ZodType<readonly Item[]> {
  return z.array(item);
}

export function offsetPageSchema<Item>(item: z.ZodType<Item>): z.ZodType<{ items: Item[]; total: number }> {
  return z.object({ items: z.array(item), total: number });
}

const TRAFFIC: Fields<views.Traffic> = {
  depth: number.describe('Not yet acknowledged. For a topic, the sum over its durable subscriptions'),
  waiting: number,
  inFlight: number.describe('With consumers, or held by their transactions'),
  enqueued: number,
  dispatched: number,
  dequeued: number,
  dropped: z.record(z.enum(DROP_REASONS), number),
  consumers: number,
  producers: number,
  blockedProducers: number,
};

export const DESTINATION_FIELDS: Fields<views.DestinationView> = {
  destination,
  kind: z.enum(DESTINATION_KINDS),
  name: text,
  ...TRAFFIC,
  isDeadLetterQueue: flag,
  durableSubscriptions: number,
  oldestMessageAt: time.nullable(),
  memoryBytes: number,
  memoryLimitBytes: number.nullable(),
  spilled: number.describe('How many of those that wait are in overflow files'),
  averageMessageBytes: number,
  averageWait: number.describe('From arrival to dispatch, in milliseconds'),
  shortestWait: number,
  longestWait: number,
};
export const DESTINATION = view<views.DestinationView>('Destination', DESTINATION_FIELDS);

const USAGE = view<views.UsageView>('Usage', { usedBytes: number, limitBytes: number.nullable() });

export const USER = view<views.UserView>('User', {
  userName: text.nullable().describe('Null where no login is needed'),
  mayChange: flag,
});

export const OVERVIEW = view<views.Overview>('Overview', {
  brokerName: text,
  brokerId: text,
  version: text,
  persistent: flag,
  startedAt: time,
  now: time,
  workers: number,
  uris: listOf(text),
  usage: z.object({ memory: USAGE, store: USAGE, temp: USAGE }),
  totals: view<views.Traffic>('Traffic', TRAFFIC),
  queues: number,
  topics: number,
  connections: number,
  scheduledJobs: number,
  damagedJobs: number.describe('Scheduled jobs that are due and damaged, and so are set aside'),
  preparedTransactions: number,
});

export const SUBSCRIPTION = view<views.SubscriptionView>('Subscription', {
  consumerId: text.nullable().describe('Null for a durable subscription whose subscriber is away'),
  connectionId: text.nullable(),
  clientId: text,
  durableName: text.nullable(),
  destinations: listOf(destination),
  selector: text.nullable(),
  browser: flag,
  exclusive: flag,
  priority: number,
  prefetch: number,
  dispatched: number,
  unacknowledged: number,
  lastAcknowledgedAt: time.nullable(),
  matched: number.describe('Topic messages that wait for it beyond its prefetch'),
  retainedBytes: number.nullable().describe('For a durable subscription, the bytes that it has yet to acknowledge'),
  discarded: number.describe('Topic messages that it lost to its limit or to expiry'),
  isSlow: flag,
  offlineSince: time.nullable(),
});

export const CONNECTION = view<views.ConnectionView>('Connection', {
  id: text,
  clientId: text,
  userName: text.nullable(),
  peer: text,
  protocol: text,
  connectedAt: time,
  consumers: number,
  producers: number,
  openTransactions: number,
  isHeldBack: flag.describe('The broker has stopped reading from it, for lack of room'),
  isCongested: flag.describe('It is behind with reading what the broker sends'),
});

export const PRODUCER = view<views.ProducerView>('Producer', {
  id: text,
  connectionId: text,
  clientId: text,
  destinations: listOf(destination),
  blocked: view<NonNullable<views.ProducerView['blocked']>>('Blockage', {
    destination,
    producerId: text,
    clientId: text,
    limit: z.enum(LIMITS),
    limitBytes: number,
    failure: z.string().nullable().describe("For overflowFailure, the system's error"),
    isRefused: flag,
    since: time,
  }).nullable(),
});

const PLAIN_VALUE: z.ZodType<views.PlainValue> = z
  .lazy(() => z.union([z.null(), flag, number, text, z.array(PLAIN_VALUE), z.record(text, PLAIN_VALUE)]))
  .meta({ id: 'Value' });

const MESSAGE_FIELDS: Fields<views.MessageView> = {
  id: text,
  destination,
  state: z.enum(['waiting', 'inFlight', 'scheduled']),
  persistent: flag,
  priority: number,
  timestamp: time,
  arrivedAt: time,
  expiresAt: time.nullable(),
  redeliveries: number,
  correlationId: text.nullable(),
  type: text.nullable(),
  replyTo: destination.nullable(),
  groupId: text.nullable(),
  groupSequence: number,
  userId: text.nullable(),
  originalDestination: destination.nullable(),
  properties: z.record(text, PLAIN_VALUE),
  body: view<views.BodyView>('Body', {
    type: z.enum(['none', 'text', 'bytes', 'map', 'stream', 'object', 'blob']),
    sizeBytes: number,
    encoding: z.enum(['text', 'json', 'base64']),
    content: text,
    isTruncated: flag,
  }),
};
const MESSAGE = view<views.MessageView>('Message', MESSAGE_FIELDS);

const LISTED_MESSAGE = view<WithHandle<views.MessageView>>('ListedMessage', {
  ...MESSAGE_FIELDS,
  handle: text.describe('Names this message in this queue, and never another'),
});

const next = text.nullable().describe('Pass it as `after` for more; null at the end. Even an empty page may have one');

export const MESSAGES = view<views.PageOf<WithHandle<views.MessageView>>>('Messages', {
  items: listOf(LISTED_MESSAGE),
  next,
});

const JOB = view<WithHandle<views.JobView>>('Job', {
  handle: text.describe('Names this job, through all its firings, and never another'),
  id: text,
  dueAt: time,
  destinations: listOf(destination),
  period: number,
  repeat: number,
  cron: text.nullable(),
  isRetry: flag,
  message: MESSAGE,
});

export const JOBS = view<views.PageOf<WithHandle<views.JobView>> & { total: number }>('Jobs', {
  items: listOf(JOB),
  next,
  total: number,
});

export const DEAD_LETTERS = z.object({
  groups: z.array(
    view<views.DeadLetterGroup>('DeadLetterGroup', {
      cause: text,
      origin: destination.nullable(),
      count: number,
      oldestAt: time,
      newestAt: time,
    }),
  ),
  isComplete: flag,
});

export const DIAGNOSIS = view<views.Diagnosis>('Diagnosis', {
  destination,
  healthy: flag,
  summary: text,
  findings: listOf(
    view<views.Finding>('Finding', { cause: z.enum(CAUSES), summary: text, evidence: listOf(text), advice: text }),
  ),
});

export const BULK_OPERATION_RESULT = view<BulkOperationResult>('ChoreResult', {
  examined: number,
  changed: number,
  skipped: number,
});

const STAGE = view<StageView>('Stage', {
  stage: z.enum(STAGES),
  depth: number,
  depthUnit: text,
  batches: number,
  items: number,
  itemUnit: text,
  busyMs: number,
});

const THREAD = view<ThreadView>('Thread', {
  name: text,
  role: z.enum(['main', 'shard', 'store']),
  busyMs: number,
  load: number.describe('From 0 to 1'),
  heapBytes: number,
  connections: number,
  stages: listOf(STAGE),
});

export const THREADS = view<Threads>('Threads', {
  now: time,
  threads: listOf(THREAD),
  syncs: z.object({ count: number, totalMs: number, buckets: listOf(z.object({ upToMs: number, count: number })) }),
  restarts: number,
  residentBytes: number,
});
