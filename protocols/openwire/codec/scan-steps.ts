// A type's layout as data, for finding where a frame ends without reading it.
import { MAGIC_BYTES, type FieldCodec } from './fields.js';
import type { WireType } from './type-table.js';
import type { Encoding } from './wire-settings.js';

export type ScanStep =
  | { readonly op: 'skip'; readonly bytes: number }
  | { readonly op: 'flag'; readonly ifSet: ScanSteps; readonly ifClear: ScanSteps }
  /** A byte count of this width, and that many bytes. */
  | { readonly op: 'sized'; readonly width: 2 | 4 }
  /** A 16-bit count, and that many items. */
  | { readonly op: 'list'; readonly item: ScanSteps }
  | { readonly op: 'repeat'; readonly item: ScanSteps; readonly times: number }
  /** A type code and that type's fields; in a frame, with the bit block between them. */
  | { readonly op: 'frame' | 'object' }
  /** The size of the bit block: in a first byte, or in as many as that byte announces. */
  | { readonly op: 'bitBlock'; readonly width: 1 | 2; readonly isFirstByte: boolean };

export type ScanSteps = readonly ScanStep[];

export function flag(ifSet: ScanSteps, ifClear: ScanSteps = []): ScanStep {
  return { op: 'flag', ifSet, ifClear };
}

function skip(bytes: number): ScanStep {
  return { op: 'skip', bytes };
}

const UTF: ScanStep = { op: 'sized', width: 2 };
export const SIZED_BYTES: ScanStep = { op: 'sized', width: 4 };
const BOOL = flag([]);
const TIGHT_LONG = flag([flag([skip(8)], [skip(4)])], [flag([skip(2)])]);
const OBJECT = flag([{ op: 'object' }]);
const CACHED = flag([skip(2), OBJECT], [skip(2)]);

export function scanStepsOf(type: WireType, encoding: Encoding): ScanSteps {
  const steps: ScanStep[] = [];
  const string = flag(encoding.tight ? [BOOL, UTF] : [UTF]);
  const record =
    <Result>(step: ScanStep, result: Result) =>
    (): Result => {
      steps.push(step);
      return result;
    };
  const recorder: FieldCodec = {
    version: encoding.version,
    bool: record(BOOL, false),
    byte: record(skip(1), 0),
    int: record(skip(4), 0),
    long: record(encoding.tight ? TIGHT_LONG : skip(8), 0),
    string: record(string, null),
    bytes: record(flag([SIZED_BYTES]), null),
    copiedBytes: record(flag([SIZED_BYTES]), null),
    magic: record(skip(MAGIC_BYTES), Buffer.alloc(0)),
    object: record(OBJECT, null),
    cached: record(encoding.cache ? CACHED : OBJECT, null),
    array: record(flag([{ op: 'list', item: [OBJECT] }]), null),
    throwable: record(throwable(string, encoding.stackTraces), null),
  };
  type.fields(recorder);
  return steps;
}

function throwable(string: ScanStep, hasStackTraces: boolean): ScanStep {
  const fields = [string, string];
  const step = flag(fields);
  if (hasStackTraces) fields.push({ op: 'list', item: [string, string, string, skip(4)] }, step);
  return step;
}
