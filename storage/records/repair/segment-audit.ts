import { referenceIn, type SegmentReference } from '../../../model/store/segment-reference.js';
import type { IntactRecord } from '../intact-record.js';
import { describeKey, Kind, type Key } from '../keys.js';
import { unpackPayload } from '../records.js';
import type { PackedSegmentOwner } from '../segments.js';

/** Checks the segment references in messages against the stored segments. Records arrive in key order. */
export class SegmentAudit {
  private readonly references: (SegmentReference & { readonly key: Key })[] = [];
  /** By serial, the description of the message's key. */
  private readonly owners = new Map<number, string>();
  private readonly loose = new Set<number>();
  /** By serial, how many bytes are there before the first gap. */
  private readonly lengths = new Map<number, number>();
  private lastSerial = 0;

  /** For a message that is part of the store. */
  addMessage({ key, payload }: IntactRecord): void {
    const reference = referenceIn(payload);
    if (reference !== null) this.references.push({ ...reference, key });
  }

  add({ key, payload }: IntactRecord): void {
    if (key.kind === Kind.segmentSerial) {
      this.lastSerial = unpackPayload(payload);
    } else if (key.kind === Kind.looseSegments) {
      this.loose.add(key.id);
    } else if (key.kind === Kind.segmentOwner) {
      this.owners.set(unpackPayload<PackedSegmentOwner>(payload)[0], describeKey({ ...key, kind: Kind.message }));
    } else {
      const length = this.lengths.get(key.id) ?? 0;
      this.lengths.set(key.id, key.position === length ? length + payload.length : length);
    }
  }

  get incompleteMessages(): number {
    return this.references.filter(({ serial, length }) => this.lengths.get(serial) !== length).length;
  }

  *problems(describeOwner: (key: Key) => string): Generator<string> {
    for (const { serial, length, key } of this.references) {
      const name = describeKey(key);
      if (this.lengths.get(serial) !== length) yield `a segment is missing from ${name}${describeOwner(key)}`;
      if (this.owners.get(serial) !== name || this.loose.has(serial)) yield `${name} does not own its segments`;
    }
    for (const serial of this.lengths.keys()) {
      if (!this.owners.has(serial) && !this.loose.has(serial)) yield `the segments with serial ${serial} have no owner`;
      if (serial > this.lastSerial) yield `the serial ${serial} of segments would be given out again`;
    }
  }
}
