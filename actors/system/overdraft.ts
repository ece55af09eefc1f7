import type { Context } from './context.js';

const WARNING_INTERVAL_MS = 60_000;

const lastWarnings = new WeakMap<Context, Map<string, number>>();

/**
 * The broker's own messages wait for no room, so a client could have it make them without end. They may overdraw a
 * limit by so much; past that the caller gives them up, and the log is told of that `consequence` now and then.
 */
export function isOverdrawn(context: Context, usage: 'memory' | 'store', consequence: string): boolean {
  const used = usage === 'memory' ? context.memory.total : context.disk.storeBytes;
  const isDiskFull = usage === 'store' && context.disk.room.storeBytes === 0;
  if (!isDiskFull && used < context.limits[usage] + context.bounds.overdraftBytes) return false;
  const warnings = lastWarnings.get(context) ?? new Map<string, number>();
  lastWarnings.set(context, warnings);
  if (context.now() - (warnings.get(consequence) ?? -Infinity) >= WARNING_INTERVAL_MS) {
    warnings.set(consequence, context.now());
    const cause = isDiskFull ? 'the disk is nearly full' : `the broker is far beyond its ${usage}Usage limit`;
    context.log('warn', `${consequence}: ${cause}`, { usedBytes: used });
  }
  return true;
}
