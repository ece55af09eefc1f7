import { kindOf, nameOf, type Destination } from './destination.js';

export const ANY_SEGMENT = '*';
export const ANY_SUFFIX = '>';

export function isPattern(destination: Destination): boolean {
  // Most names have neither character, and need not be split.
  if (!destination.includes(ANY_SEGMENT) && !destination.includes(ANY_SUFFIX)) return false;
  return segmentsOf(destination).some((segment) => segment === ANY_SEGMENT || segment === ANY_SUFFIX);
}

/**
 * Whether `pattern` matches every name that `other` matches. `*` matches one segment, and `>` matches any remaining
 * segments, including none.
 */
export function covers(pattern: Destination, other: Destination): boolean {
  if (kindOf(pattern) !== kindOf(other)) return false;
  const wanted = segmentsOf(pattern);
  const found = segmentsOf(other);
  for (const [index, segment] of wanted.entries()) {
    if (segment === ANY_SUFFIX) return true;
    const candidate = found[index];
    if (candidate === undefined || candidate === ANY_SUFFIX) return false;
    if (segment !== ANY_SEGMENT && segment !== candidate) return false;
  }
  return wanted.length === found.length;
}

/** Whether some name is matched by both. */
export function overlaps(one: Destination, other: Destination): boolean {
  if (kindOf(one) !== kindOf(other)) return false;
  const left = segmentsOf(one);
  const right = segmentsOf(other);
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const pair = [left[index], right[index]];
    if (pair.includes(ANY_SUFFIX)) return true;
    if (pair.includes(undefined) || (pair[0] !== pair[1] && !pair.includes(ANY_SEGMENT))) return false;
  }
  return true;
}

export function segmentsOf(destination: Destination): string[] {
  return nameOf(destination).split('.');
}
