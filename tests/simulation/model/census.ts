import { Message } from '../../../model/message.js';
import { unpack } from '../../../model/msgpack.js';
import type { LaneSummary, StoreId } from '../../../model/store-operations.js';
import type { Store } from '../../../storage/store.js';
import { holding, PENALTY_BOX, SCHEDULER, type Place } from '../names.js';

export interface Row {
  readonly place: Place;
  readonly message: Message;
  /** For a job for another try, the place that it is to go back to. */
  readonly origin?: Place;
}

interface Shelf {
  readonly place: Place;
  readonly rows: Map<number, Row>;
  /** A lane's positions only rise, so it is as it was while this and its depth are. */
  lastPosition: number;
}

export interface Changes {
  readonly added: Row[];
  readonly removed: Row[];
}

const EVERYTHING = { maxMessages: Infinity, maxJobs: Infinity, maxBytes: Infinity };

/** What a broker would find if it started now. It uses the store's reads alone, and never looks at a unit. */
export class Census {
  branches: readonly string[] = [];
  /** As `<client id>:<name>`. */
  subscriptions: readonly string[] = [];
  private readonly shelves = new Map<number, Shelf>();
  private readonly places = new Map<StoreId, Place>();
  private readonly jobs = new Map<number, Row>();

  constructor(private readonly store: Store) {}

  get jobCount() {
    return this.jobs.size;
  }

  depths() {
    const depths = new Map<Place, number>();
    for (const { place, rows } of this.shelves.values()) depths.set(place, (depths.get(place) ?? 0) + rows.size);
    return depths;
  }

  bytesAt(place: Place) {
    const rows = [...this.shelves.values()].flatMap((shelf) => (shelf.place === place ? [...shelf.rows.values()] : []));
    return rows.reduce((sum, { message }) => sum + message.packed.length, 0);
  }

  async update() {
    const changes: Changes = { added: [], removed: [] };
    const { destinations, subscriptions, holdings, branches } = await this.store.catalog();
    this.branches = branches.map(({ xid }) => xid).filter((xid) => !xid.startsWith('unprepared '));
    this.subscriptions = subscriptions.map(({ clientId, name }) => `${clientId}:${name}`);

    const backlogs: { id: StoreId; place: Place; lanes: readonly LaneSummary[] }[] = [];
    for (const { id, destination, lanes } of destinations) {
      if (destination.startsWith('queue')) backlogs.push({ id, place: destination, lanes });
    }
    for (const { id, subscription, topic, lanes } of holdings) {
      const owner = this.subscriptions[subscriptions.findIndex((record) => record.id === subscription)] ?? '';
      const name = destinations.find((stored) => stored.id === topic)?.destination ?? '';
      backlogs.push({ id, place: holding(owner, name), lanes });
    }

    const emptied = new Set(this.shelves.keys());
    for (const { id, place, lanes } of backlogs) {
      this.places.set(id, place);
      for (const { lane, depth, lastPosition } of lanes) {
        const key = id * 16 + lane;
        const shelf = this.shelves.get(key) ?? { place, rows: new Map<number, Row>(), lastPosition: 0 };
        emptied.delete(key);
        if (shelf.lastPosition === lastPosition && shelf.rows.size === depth) continue;
        this.shelves.set(key, shelf);
        shelf.lastPosition = lastPosition;
        const page = await this.store.read({ backlog: id, lane, from: 1, to: lastPosition, ...EVERYTHING });
        compare(shelf.rows, page.positions, changes, (index) => ({ place, message: read(page.messages[index]) }));
      }
    }
    for (const key of emptied) {
      changes.removed.push(...(this.shelves.get(key)?.rows.values() ?? []));
      this.shelves.delete(key);
    }

    const { jobs } = await this.store.readJobs({ from: { due: 0, serial: 0 }, until: 2 ** 48 - 1, ...EVERYTHING });
    const serials = jobs.map(({ serial }) => serial);
    compare(this.jobs, serials, changes, (index) => {
      const job = unpack<{ message: Buffer; backlog: StoreId | null }>(jobs[index]?.data ?? Buffer.alloc(0));
      const message = read(job.message);
      if (job.backlog === null) return { place: SCHEDULER, message };
      // A temporary queue is not in the store.
      return { place: PENALTY_BOX, message, origin: this.places.get(job.backlog) ?? message.envelope.destination };
    });
    return changes;
  }
}

function read(packed: Buffer | undefined) {
  return Message.fromPacked(packed ?? Buffer.alloc(0));
}

function compare(known: Map<number, Row>, keys: readonly number[], changes: Changes, rowAt: (index: number) => Row) {
  for (const [index, key] of keys.entries()) {
    if (known.has(key)) continue;
    const row = rowAt(index);
    known.set(key, row);
    changes.added.push(row);
  }
  if (known.size === keys.length) return;
  const present = new Set(keys);
  for (const [key, row] of known) {
    if (present.has(key)) continue;
    known.delete(key);
    changes.removed.push(row);
  }
}
