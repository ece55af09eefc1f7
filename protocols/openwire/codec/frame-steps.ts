// A type's layout as data, for finding where a frame ends without reading it.
import { MAGIC_BYTES, type Fields } from './fields.js';
import type { WireType } from './type-table.js';
import type { Encoding } from './wire-settings.js';

export type Step =
  | { readonly op: 'skip'; readonly bytes: number }
  | { readonly op: 'flag'; readonly ifSet: Steps; readonly ifClear: Steps }
  /** A byte count of this width, and that many bytes. */
  | { readonly op: 'sized'; readonly width: 2 | 4 }
  /** A 16-bit count, and that many items. */
  | { readonly op: 'list'; readonly item: Steps }
  | { readonly op: 'repeat'; readonly item: Steps; readonly times: number }
  /** A type code and that type's fields; in a frame, with the bit block between them. */
  | { readonly op: 'frame' | 'object' }
  /** The size of the bit block: in a first byte, or in as many as that byte announces. */
  | { readonly op: 'bitBlock'; readonly width: 1 | 2; readonly isFirstByte: boolean };

export type Steps = readonly Step[];

export function flag(ifSet: Steps, ifClear: Steps = []): Step {
  return { op: 'flag', ifSet, ifClear };
}

function skip(bytes: number): Step {
  return { op: 'skip', bytes };
}

const UTF: Step = { op: 'sized', width: 2 };
export const SIZED_BYTES: Step = { op: 'sized', width: 4 };
const BOOL = flag([]);
const TIGHT_LONG = flag([flag([skip(8)], [skip(4)])], [flag([skip(2)])]);
const OBJECT = flag([{ op: 'object' }]);
const CACHED = flag([skip(2), OBJECT], [skip(2)]);

export function stepsOf(type: WireType, encoding: Encoding): Steps {
  const steps: Step[] = [];
  const string = flag(encoding.tight ? [BOOL, UTF] : [UTF]);
  const record =
    <Result>(step: Step, result: Result) =>
    (): Result => {
      steps.push(step);
      return result;
    };
  const recorder: Fields = {
    version: encoding.version,
    bool: record(BOOL, false),
    byte: record(skip(1), 0),
    int: record(skip(4), 0),
    long: record(encoding.tight ? TIGHT_LONG : skip(8), 0),
    string: record(string, null),
    bytes: record(flag([SIZED_BYTES]), null),
    keptBytes: record(flag([SIZED_BYTES]), null),
    magic: record(skip(MAGIC_BYTES), Buffer.alloc(0)),
    object: record(OBJECT, null),
    cached: record(encoding.cache ? CACHED : OBJECT, null),
    array: record(flag([{ op: 'list', item: [OBJECT] }]), null),
    throwable: record(throwable(string, encoding.stackTraces), null),
  };
  type.fields(recorder);
  return steps;
}

function throwable(string: Step, hasStackTraces: boolean): Step {
  const fields = [string, string];
  const step = flag(fields);
  if (hasStackTraces) fields.push({ op: 'list', item: [string, string, string, skip(4)] }, step);
  return step;
}
