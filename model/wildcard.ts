import { kindOf, nameOf, type Destination } from './destination.js';

const ONE_SEGMENT = '*';
const THE_REST = '>';

export function isPattern(destination: Destination): boolean {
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

function segmentsOf(destination: Destination): string[] {
  return nameOf(destination).split('.');
}
