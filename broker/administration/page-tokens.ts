import type { ScanPosition } from '../../actors/admin/admin-mail.js';
import { TRACK_COUNT } from '../../actors/backlog/entry.js';
import { quote, RefusedError } from '../../model/errors.js';
import { MAX_DUE_TIME, type JobKey } from '../../model/store/job-operations.js';
import { NO_PRIORITY_LANE } from '../../model/store/store-operations.js';

// A page token is a list of whole numbers separated by dots. Clients send tokens back, so parsing validates them.

const INFINITY_MARKER = 'x';

export function tokenOfScanPosition({ cursor, ends, last }: ScanPosition): string {
  return tokenOf([...cursor, ...ends, ...(last ? [last.lane, last.position, last.serial] : [])]);
}

export function scanPositionOf(token: string): ScanPosition {
  const numbers = numbersIn(token, [2 * TRACK_COUNT, 2 * TRACK_COUNT + 3]);
  const [lane, position = 0, serial = 0] = numbers.slice(2 * TRACK_COUNT);
  if (lane !== undefined && lane > NO_PRIORITY_LANE) throw invalidTokenError(token);
  return {
    cursor: numbers.slice(0, TRACK_COUNT),
    ends: numbers.slice(TRACK_COUNT, 2 * TRACK_COUNT),
    last: lane === undefined ? null : { lane, position, serial },
  };
}

export function tokenOfJobKey({ due, serial }: JobKey): string {
  return tokenOf([due, serial]);
}

export function jobKeyOf(token: string): JobKey {
  const [due = 0, serial = 0] = numbersIn(token, [2]);
  if (due > MAX_DUE_TIME || serial > MAX_DUE_TIME) throw invalidTokenError(token);
  return { due, serial };
}

function tokenOf(numbers: readonly number[]): string {
  return numbers.map((number) => (number === Infinity ? INFINITY_MARKER : number)).join('.');
}

function numbersIn(token: string, counts: readonly number[]): number[] {
  const parts = token.split('.');
  if (!counts.includes(parts.length) || !parts.every((part) => part === INFINITY_MARKER || /^\d{1,15}$/.test(part))) {
    throw invalidTokenError(token);
  }
  return parts.map((part) => (part === INFINITY_MARKER ? Infinity : Number(part)));
}

function invalidTokenError(token: string): RefusedError {
  return new RefusedError('message-invalid', `${quote(token)} is not the "next" of an earlier page`);
}
