/*
 * A set of whole numbers as a rising list of boundaries: each range is its first member and the number after its
 * last. So [3, 6, 9, 10] is 3, 4, 5 and 9, and a number is a member if an odd count of boundaries is at or below it.
 */

/** The new members must be above all others. */
export function appendRange(boundaries: number[], first: number, end: number): void {
  if (boundaries.at(-1) === first) boundaries[boundaries.length - 1] = end;
  else boundaries.push(first, end);
}

export function hasMember(boundaries: readonly number[], member: number): boolean {
  return countUpTo(boundaries, member) % 2 === 1;
}

/** Returns whether the number was a member. */
export function removeMember(boundaries: number[], member: number): boolean {
  const endIndex = countUpTo(boundaries, member);
  if (endIndex % 2 === 0) return false;
  const isFirst = boundaries[endIndex - 1] === member;
  const isLast = boundaries[endIndex] === member + 1;
  if (isFirst && isLast) boundaries.splice(endIndex - 1, 2);
  else if (isFirst) boundaries[endIndex - 1] = member + 1;
  else if (isLast) boundaries[endIndex] = member;
  else boundaries.splice(endIndex, 0, member, member + 1);
  return true;
}

export function* membersOf(boundaries: readonly number[]): Generator<number> {
  let first = 0;
  for (const [index, boundary] of boundaries.entries()) {
    if (index % 2 === 0) first = boundary;
    else for (let member = first; member < boundary; member++) yield member;
  }
}

function countUpTo(boundaries: readonly number[], limit: number): number {
  const index = boundaries.findIndex((boundary) => boundary > limit);
  return index === -1 ? boundaries.length : index;
}
