import { kindOf, nameOf, type Destination } from './destination.js';

export const ONE_SEGMENT = '*';
export const THE_REST = '>';

export function isPattern(destination: Destination): boolean {
  // Most names have neither character, and need not be split.
  if (!destination.includes(ONE_SEGMENT) && !destination.includes(THE_REST)) return false;
  return segmentsOf(destination).some((segment) => segment === ONE_SEGMENT || segment === THE_REST);
}

/**
 * Whether `pattern` matches all that `other` does; for a plain name, whether it matches that name.
 * `*` is one segment, and `>` is the rest, including none.
 */
export function covers(pattern: Destination, other: Destination): boolean {
  if (kindOf(pattern) !== kindOf(other)) return false;
  const wanted = segmentsOf(pattern);
  const found = segmentsOf(other);
  for (const [index, segment] of wanted.entries()) {
    if (segment === THE_REST) return true;
    const candidate = found[index];
    if (candidate === undefined || candidate === THE_REST) return false;
    if (segment !== ONE_SEGMENT && segment !== candidate) return false;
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
    if (pair.includes(THE_REST)) return true;
    if (pair.includes(undefined) || (pair[0] !== pair[1] && !pair.includes(ONE_SEGMENT))) return false;
  }
  return true;
}

export function segmentsOf(destination: Destination): string[] {
  return nameOf(destination).split('.');
}
