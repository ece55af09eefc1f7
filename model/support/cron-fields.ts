/** The values that each field of a cron entry names, with none twice. */
export interface CronFields {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly days: readonly number[];
  readonly months: readonly number[];
  readonly weekdays: readonly number[];
}

/** Parses an entry as ActiveMQ's `CronParser` does. Returns null for an entry that ActiveMQ would refuse. */
export function cronFieldsOf(entry: string): CronFields | null {
  const [minute = '', hour = '', day = '', month = '', weekday = '', ...rest] = entry.trim().split(/\s+/);
  const minutes = clockValuesOf(minute, 60);
  const hours = clockValuesOf(hour, 24);
  const days = valuesOf(day, 1, 31);
  const months = valuesOf(month, 1, 12);
  const weekdays = valuesOf(weekday, 0, 6);
  return minutes && hours && days && months && weekdays && rest.length === 0
    ? { minutes, hours, days, months, weekdays }
    : null;
}

/** ActiveMQ accepts minute 60 and hour 24. They never fire when listed with other values, and alone they act as 0. */
function clockValuesOf(field: string, end: number): number[] | null {
  const values = valuesOf(field, 0, end)?.filter((value) => value !== end) ?? null;
  return values?.length === 0 ? [0] : values;
}

/** A step covers the whole list before it, and keeps the values that it divides: `7-23/10` is 10 and 20. */
function valuesOf(field: string, min: number, max: number): number[] | null {
  const [, list = '', step = '1'] = /^([^/]+)(?:\/([+-]?\d+))?$/.exec(field) ?? [];
  const values = new Set<number>();
  for (const item of list.split(',').filter((text) => text !== '')) {
    const range = item === '*' || item === '?' ? ([min, max] as const) : rangeOf(item);
    if (range === null) return null;
    for (let value = range[0]; value <= range[1]; value++) if (value % Number(step) === 0) values.add(value);
  }
  return values.size > 0 && [...values].every((value) => value >= min && value <= max) ? [...values] : null;
}

function rangeOf(item: string): readonly [first: number, last: number] | null {
  const [, first, last = first] = /^\+?0*(\d{1,3})(?:-\+?0*(\d{1,3}))?$/.exec(item) ?? [];
  return first === undefined ? null : [Number(first), Number(last)];
}
