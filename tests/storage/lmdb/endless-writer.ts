import { writeSync } from 'node:fs';
import { openLmdbStore } from '../../../storage/lmdb/lmdb-store.js';
import {
  append,
  createSubscriptionQueue,
  createQueue,
  createSubscription,
  createTopic,
  lanesOf,
  remove,
  sequence,
} from '../helpers.js';

// Commits until it is killed or a commit fails, and prints the number of the last write batch of each confirmed commit.
// Batch N adds message N to queue 1 and to subscription queue 5, and moves message N - 1 from queue 1 to queue 2.

const MAX_COMMITS = 5000;
const BATCHES_PER_COMMIT = 20;

const bodyOf = (number: number) => `${number};`.repeat(100);
const batchOf = (number: number) => [
  append(1, [bodyOf(number)]),
  append(3, [bodyOf(number)], [5]),
  ...(number > 1 ? [remove(1, [number - 1]), append(2, [bodyOf(number - 1)])] : []),
];

const store = await openLmdbStore(String(process.argv[2]));
await store.commit([
  [createQueue(1), createQueue(2), createTopic(3), createSubscription(4), createSubscriptionQueue(5, 4, 3)],
]);
let last = (await lanesOf(store, 1))?.[0]?.lastPosition ?? 0;
for (let commit = 0; commit < MAX_COMMITS; commit++) {
  await store.commit(sequence(last + 1, BATCHES_PER_COMMIT).map(batchOf));
  last += BATCHES_PER_COMMIT;
  writeSync(process.stdout.fd, `${last}\n`);
}
