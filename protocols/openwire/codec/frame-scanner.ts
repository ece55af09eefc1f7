import { BIT_BLOCK_SIZE_IN_BYTE, BIT_BLOCK_SIZE_IN_SHORT } from './fields.js';
import { MAX_DEPTH } from './limits.js';
import { flag, SIZED_BYTES, scanStepsOf, type ScanStep, type ScanSteps } from './scan-steps.js';
import { typeWithCode, type WireType } from './type-table.js';
import type { Encoding } from './wire-settings.js';

/** Each object leaves fewer than 40 steps pending, so a frame that exceeds this limit is nested too deep. */
const MAX_PENDING_STEPS = 40 * (MAX_DEPTH + 2);

/**
 * Finds the ends of frames that have no size prefix. The scan resumes where the bytes ran out, so a frame is scanned
 * once and read once however it is split, and the cache sees only whole frames.
 *
 * The scanner reports no errors. It ends the frame at the invalid field, and the reader then reports the error.
 */
export class FrameScanner {
  private readonly stepsByType = new Map<WireType, ScanSteps>();
  /** A stack, with the next step at the end. */
  private readonly pendingSteps: ScanStep[] = [{ op: 'frame' }];
  // The offsets count from the start of the frame, since its bytes may move between calls.
  private offset = 0;
  private bitBlock = 0;
  private bitCount = 0;
  private nextBit = 0;

  constructor(private readonly encoding: Encoding) {}

  /** Returns the length of the frame at `start` if the frame is complete by `end`, and otherwise a lower bound. */
  measure(source: Buffer, start: number, end: number): number {
    const { pendingSteps } = this;
    for (let step = pendingSteps.at(-1); step !== undefined; step = pendingSteps.at(-1)) {
      const needed = this.offset + this.widthOf(step);
      if (start + needed > end) return needed;
      pendingSteps.pop();
      const at = start + this.offset;
      this.offset = needed;
      const isValid = this.runStep(step, source, start, at);
      if (!isValid || pendingSteps.length > MAX_PENDING_STEPS) pendingSteps.length = 0;
    }
    return this.offset;
  }

  startNextFrame(): void {
    this.pendingSteps.push({ op: 'frame' });
    this.offset = 0;
  }

  /** The number of bytes that a step needs before it can run. */
  private widthOf(step: ScanStep): number {
    switch (step.op) {
      case 'skip':
        return step.bytes;
      case 'flag':
        return this.encoding.tight ? 0 : 1;
      case 'sized':
      case 'bitBlock':
        return step.width;
      case 'list':
        return 2;
      case 'repeat':
        return 0;
      case 'frame':
      case 'object':
        return 1;
    }
  }

  /** Runs a step whose bytes are at `at`. Returns false if the frame is invalid there. */
  private runStep(step: ScanStep, source: Buffer, start: number, at: number): boolean {
    switch (step.op) {
      case 'skip':
        return true;
      case 'flag': {
        if (!this.encoding.tight) return this.pushSteps(source[at] === 0 ? step.ifClear : step.ifSet);
        const bit = this.nextBit++;
        if (bit >= this.bitCount) return false;
        const isSet = (source.readUInt8(start + this.bitBlock + (bit >> 3)) & (1 << (bit & 7))) !== 0;
        return this.pushSteps(isSet ? step.ifSet : step.ifClear);
      }
      case 'sized':
        return this.skip(step.width === 2 ? source.readUInt16BE(at) : source.readInt32BE(at));
      case 'list':
        return this.repeat(step.item, source.readInt16BE(at));
      case 'repeat':
        return this.repeat(step.item, step.times);
      case 'frame':
      case 'object':
        return this.enter(source.readUInt8(at), step.op);
      case 'bitBlock':
        return this.openBitBlock(step.width === 1 ? source.readUInt8(at) : source.readInt16BE(at), step.isFirstByte);
    }
  }

  private enter(code: number, place: 'frame' | 'object'): boolean {
    const type = typeWithCode(code);
    if (type === undefined || type.since > this.encoding.version) return false;
    const fields = this.stepsByType.get(type) ?? scanStepsOf(type, this.encoding);
    this.stepsByType.set(type, fields);
    if (!this.encoding.tight) return this.pushSteps(fields);
    if (place === 'frame') return this.pushSteps([{ op: 'bitBlock', width: 1, isFirstByte: true }, ...fields]);
    return this.pushSteps(type.hasFrameFlag ? [flag([SIZED_BYTES], fields)] : fields);
  }

  private openBitBlock(size: number, isFirstByte: boolean): boolean {
    if (isFirstByte && (size === BIT_BLOCK_SIZE_IN_BYTE || size === BIT_BLOCK_SIZE_IN_SHORT)) {
      return this.pushSteps([{ op: 'bitBlock', width: size === BIT_BLOCK_SIZE_IN_BYTE ? 1 : 2, isFirstByte: false }]);
    }
    this.bitBlock = this.offset;
    this.bitCount = size * 8;
    this.nextBit = 0;
    return this.skip(size);
  }

  private repeat(item: ScanSteps, times: number): boolean {
    if (times <= 0) return times === 0;
    this.pendingSteps.push({ op: 'repeat', item, times: times - 1 });
    return this.pushSteps(item);
  }

  private skip(bytes: number): boolean {
    if (bytes < 0) return false;
    this.offset += bytes;
    return true;
  }

  private pushSteps(steps: ScanSteps): true {
    for (let index = steps.length - 1; index >= 0; index--) {
      const step = steps[index];
      if (step !== undefined) this.pendingSteps.push(step);
    }
    return true;
  }
}
