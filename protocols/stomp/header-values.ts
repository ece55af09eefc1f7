import { quote, RefusedError } from '../../model/errors.js';
import { headerOf, type Frame } from './frame.js';

export const INT_MAX = 2 ** 31 - 1;
const INTEGER = /^\s*[+-]?\d+\s*$/;

export function requiredHeader(frame: Frame, name: string): string {
  const value = headerOf(frame, name);
  if (value === undefined) throw missingHeader(frame, name);
  return value;
}

export function missingHeader({ command }: Frame, name: string): RefusedError {
  return new RefusedError('illegal-state', `A ${command} frame needs the header ${quote(name)}`);
}

export function badHeader(name: string, value: string, expected: string): RefusedError {
  return new RefusedError('illegal-state', `The header ${quote(name)} must be ${expected}, not ${quote(value)}`);
}

/** Clamps the value to between `-limit` and `limit`. */
export function integerOf(name: string, value: string, limit: number): number {
  if (!INTEGER.test(value)) throw badHeader(name, value, 'a whole number');
  return Math.max(-limit, Math.min(limit, Number(value)));
}

/** Null also for a value that is no whole number, as ActiveMQ ignores an option that it cannot read. */
export function integerOption(frame: Frame, name: string, limit: number): number | null {
  const value = headerOf(frame, name);
  return value === undefined || !INTEGER.test(value) ? null : integerOf(name, value, limit);
}
