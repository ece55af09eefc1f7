const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

export const NO_VALUE = '–';

export function count(value: number): string {
  return whole.format(value);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function compact(value: number): string {
  return short.format(value);
}

/** Formats a rate or a mean, which is null until there are two samples. */
export function decimal(value: number | null): string {
  if (value === null) return NO_VALUE;
  return value < 10 ? threeDigits.format(Math.round(value * 10) / 10) : count(value);
}

export function percent(share: number): string {
  return share > 0 && share < 0.01 ? '<1%' : `${count(share * 100)}%`;
}

export function bytes(value: number): string {
  const power = value < 1024 ? 0 : Math.min(Math.floor(Math.log2(value) / 10), BYTE_UNITS.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled < 100 && power > 0 ? threeDigits.format(scaled) : count(scaled)} ${BYTE_UNITS[power]}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${decimal(Math.max(milliseconds, 0))} ms`;
  const seconds = Math.floor(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${count(Math.floor(hours / 24))} d ${hours % 24} h`;
}

/** A client can put any number in a timestamp, so a number that is not a valid date is shown as it is. */
export function formatDateTime(time: number): string {
  return Number.isNaN(new Date(time).getTime()) ? String(time) : dateAndTime.format(time);
}

export function formatTime(time: number): string {
  return timeOfDay.format(time);
}

/** Shortens text of any length for a title or a notice. */
export function excerpt(text: string, characters = 80): string {
  return text.length > characters ? `${text.slice(0, characters)}…` : text;
}
