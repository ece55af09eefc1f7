/** A search that misses one of these is too short, or has a fault of its own. Rarer events are only counted. */
const EXPECTED = [
  'acknowledgement: automatic',
  'acknowledgement: consumed',
  'acknowledgement: expired',
  'acknowledgement: in a transaction',
  'acknowledgement: poisoned',
  'backlog: spilled',
  'branch: committed',
  'branch: committed at once',
  'branch: deserted',
  'branch: held messages at a crash',
  'branch: in doubt',
  'branch: joined',
  'branch: joined after a crash',
  'branch: joined after a loss',
  'branch: prepared',
  'branch: prepared at a crash',
  'branch: rolled back',
  'browse: complete',
  'check: at rest',
  'check: chore',
  'check: exact depth',
  'check: exclusive',
  'check: group',
  'check: order',
  'check: others have filled a limit',
  'check: priority',
  'connection: failed over',
  'connection: not read',
  'dead letter: of a topic',
  'delivery: after a crash',
  'delivery: browsed',
  'delivery: by wildcard or composite',
  'delivery: dead letter',
  'delivery: durable',
  'delivery: published',
  'delivery: pulled',
  'delivery: redelivered',
  'delivery: selected',
  'destination: collected',
  'destination: deleted',
  'fault: client stops reading',
  'fault: commit failed',
  'fault: connection dropped',
  'fault: crash',
  'fault: crash after a sync',
  'fault: crash before a sync',
  'fault: read failed',
  'fault: stall',
  'job: fired',
  'job: fired, and repeats',
  'job: removed',
  'limit: memoryLimit',
  'limit: memoryUsage',
  'limit: storeUsage',
  'limit: tempUsage',
  'operator: move',
  'operator: purge',
  'operator: retry',
  'resend: had been lost',
  'resend: had been stored',
  'run: with every feature',
  'send: composite',
  'send: forwarded',
  'send: not persistent',
  'send: persistent',
  'send: refused',
  'send: temporary queue',
  'send: virtual topic',
  'start: 1 of 4 shards',
  'start: 2 of 4 shards',
  'start: 3 of 4 shards',
  'start: 4 of 4 shards',
  'store: commit',
  'store: page read',
  'stored message: deleted',
  'stored message: expired',
  'stored message: moved',
  'stored message: poisoned',
  'stored message: purged',
  'stored message: put off',
  'stored message: retried',
  'stored message: tried again',
  'subscriber: evicted from',
  'subscription: deleted',
  'transaction: committed',
  'transaction: failed',
  'transaction: replayed',
  'transaction: rolled back',
];

/** Counts what runs have really reached: features, faults, and the checks that apply only now and then. */
export class Coverage {
  private readonly counts = new Map(EXPECTED.map((event) => [event, 0]));

  count(event: string) {
    this.counts.set(event, (this.counts.get(event) ?? 0) + 1);
  }

  get unreached() {
    return EXPECTED.filter((event) => this.counts.get(event) === 0);
  }

  toString() {
    const rows = [...this.counts].toSorted(([a], [b]) => (a < b ? -1 : 1));
    return rows.map(([event, count]) => `${String(count).padStart(10)}  ${event}`).join('\n');
  }
}
