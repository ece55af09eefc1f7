import type { Policy } from '../model/settings.js';
import { marker, type Choices } from './schema.js';
import { flag } from './value-types.js';

const STORE =
  'Past the high-water mark, leaves persistent messages in the store and moves the others to temporary files.';
const FILE = 'Past the high-water mark, keeps the backlog on disk.';
const VM = 'Keeps the whole backlog in memory, so that producers meet the memory limit.';

export const QUEUE_CURSORS: Choices<Policy['pendingQueuePolicy']> = [
  marker('storeCursor', 'store', STORE),
  marker('fileQueueCursor', 'file', FILE),
  marker('vmQueueCursor', 'vm', VM),
];

export const SUBSCRIBER_CURSORS: Choices<Policy['pendingSubscriberPolicy']> = [
  marker('fileCursor', 'file', FILE),
  marker('vmCursor', 'vm', VM),
];

export const DURABLE_CURSORS: Choices<Policy['pendingDurableSubscriberPolicy']> = [
  marker('storeDurableSubscriberCursor', 'store', STORE, { immediatePriorityDispatch: flag, useCache: flag }),
  marker('fileDurableSubscriberCursor', 'file', FILE),
  marker('vmDurableCursor', 'vm', VM),
];
