import type { Benchmark } from '../support/benchmark.js';
import { durableExpiry } from './durable-expiry.js';
import { durableHerd } from './durable-herd.js';
import { durableWildcards } from './durable-wildcards.js';
import { idleHeap } from './idle-heap.js';
import { queueExpiry } from './queue-expiry.js';

export const STRESS_BENCHMARKS: readonly Benchmark[] = [
  durableExpiry,
  durableHerd,
  queueExpiry,
  durableWildcards,
  idleHeap,
];
