import type { Settings } from '../model/settings.js';
import { child, element, optional } from './schema.js';
import { count, integer, InvalidSetting, size, text } from './value-types.js';

/** The heap that ActiveMQ ships with, and its default memory limit. */
const GIGABYTE = 1024 ** 3;

const MEMORY_USAGE = element({
  name: 'memoryUsage',
  about: 'The memory that messages may take, over all threads: 1 gb, unless one of these is given.',
  settings: {
    limit: optional(size(), 'As a size'),
    percentOfJvmHeap: optional(
      integer(1, 100),
      "As a share of 1 gb, or of the container's memory limit if that is less",
    ),
  },
  noEffect: { percentUsageMinDelta: count, pollingTime: count, name: text },
  build({ limit, percentOfJvmHeap }) {
    if (percentOfJvmHeap === null) return limit ?? GIGABYTE;
    if (limit !== null) throw new InvalidSetting('<memoryUsage> has both limit and percentOfJvmHeap; keep one');
    // Where there is no container limit, Node gives 0 or a huge number.
    const heap = Math.min(GIGABYTE, process.constrainedMemory() || GIGABYTE);
    return Math.floor((heap * percentOfJvmHeap) / 100);
  },
});

export const SYSTEM_USAGE = element({
  name: 'systemUsage',
  about: 'Limits for the whole broker.',
  settings: { memoryUsage: child([MEMORY_USAGE], 'The memory limit') },
  noEffect: { name: text },
  build: ({ memoryUsage }): Pick<Settings, 'memoryLimitBytes'> => ({ memoryLimitBytes: memoryUsage }),
});
