import type { SpilledMessages, SpoolId, SpoolPage, SpoolRequest } from '../../model/store/overflow-operations.js';
import { checkSpilled } from '../overflow/check-spilled.js';
import type { Overflow } from '../overflow/overflow.js';
import { SpoolPageBuilder } from '../overflow/spool-page-builder.js';
import { PositionMap } from './position-map.js';

interface MemorySpool {
  readonly entries: PositionMap<{ readonly mark: number; readonly message: Buffer }>;
  depth: number;
  bytes: number;
  lastPosition: number;
}

/** An overflow without files, for a broker under test. It acts as a disk that writes at once and never fails. */
export class MemoryOverflow implements Overflow {
  usedBytes = 0;
  readonly unwrittenBytes = 0;
  readonly writeErrno = 0;
  private readonly spools = new Map<SpoolId, MemorySpool>();

  append(id: SpoolId, spilled: SpilledMessages): void {
    const spool = this.spools.get(id) ?? { entries: new PositionMap(), depth: 0, bytes: 0, lastPosition: -1 };
    checkSpilled(spilled, spool.lastPosition);
    spilled.messages.forEach((view, index) => {
      spool.lastPosition = spilled.positions[index] ?? 0;
      spool.entries.append(spool.lastPosition, { mark: spilled.marks[index] ?? 0, message: Buffer.from(view) });
      spool.depth++;
      spool.bytes += view.length;
      this.usedBytes += view.length;
    });
    if (spool.depth > 0) this.spools.set(id, spool);
  }

  async read(request: SpoolRequest): Promise<SpoolPage> {
    const page = new SpoolPageBuilder(request);
    const entries = this.spools.get(request.spool)?.entries.between(request.from, request.to) ?? [];
    for (const [position, { mark, message }] of entries) {
      page.add(position, mark, message);
      if (page.isFull) break;
    }
    return page.build();
  }

  remove(id: SpoolId, positions: readonly number[]): void {
    const spool = this.spools.get(id);
    if (spool === undefined) return;
    for (const position of positions) {
      const entry = spool.entries.take(position);
      if (entry === undefined) continue;
      spool.depth--;
      spool.bytes -= entry.message.length;
      this.usedBytes -= entry.message.length;
    }
    if (spool.depth === 0) this.spools.delete(id);
  }

  drop(id: SpoolId): void {
    this.usedBytes -= this.spools.get(id)?.bytes ?? 0;
    this.spools.delete(id);
  }
}
