// The receiving thread of the ring benchmark. It checks the records' numbers, and replies to each wake-up with the
// count received.
import { parentPort, workerData } from 'node:worker_threads';
import { Doorbell } from '../../workers/ipc/doorbell.js';
import { RingReader, RingWriter } from '../../workers/ipc/ring.js';

export type RingPair = Readonly<Record<'there' | 'back' | 'nearBell' | 'farBell', SharedArrayBuffer>>;

const { there, back, nearBell, farBell } = workerData as RingPair;
const reader = new RingReader(there, new Doorbell(nearBell));
const writer = new RingWriter(back, new Doorbell(nearBell));
const answer = Buffer.alloc(8);
let count = 0;

// A doorbell does not keep a thread alive.
parentPort?.on('message', () => {});
new Doorbell(farBell).listen(() => {
  const before = count;
  reader.drain((record) => {
    if (record.readDoubleLE() !== count++) throw new Error(`record ${count - 1} is missing`);
  });
  answer.writeDoubleLE(count);
  if (count > before) writer.write(answer);
  writer.flush();
});
