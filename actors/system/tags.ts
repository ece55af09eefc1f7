import type { TagRanges } from '../destination/enqueue-mail.js';

export function addTags(ranges: number[], first: number, last: number = first): void {
  if (ranges.length > 0 && ranges[ranges.length - 1] === first - 1) ranges[ranges.length - 1] = last;
  else ranges.push(first, last);
}

export function forEachTag(ranges: TagRanges, visit: (tag: number) => void): void {
  for (let index = 0; index < ranges.length; index += 2) {
    const last = ranges[index + 1] ?? 0;
    for (let tag = ranges[index] ?? 1; tag <= last; tag++) visit(tag);
  }
}
