import assert from 'node:assert/strict';
import { parentPort, workerData } from 'node:worker_threads';
import { Doorbell } from '../../../workers/ipc/doorbell.js';
import { RingReader, RingWriter } from '../../../workers/ipc/ring.js';
import { numberedRecord } from './ring-records.js';

/** One of two threads that send each other numbered records, and act only when their doorbell rings. */
export interface PeerPlan {
  ownBell: SharedArrayBuffer;
  otherBell: SharedArrayBuffer;
  inbound: SharedArrayBuffer;
  outbound: SharedArrayBuffer;
  toSend: number;
  toReceive: number;
  /** How many more records the thread may send than it has received. */
  lead: number;
  maxLength: number;
}

const plan: PeerPlan = workerData;
const ownBell = new Doorbell(plan.ownBell);
const otherBell = new Doorbell(plan.otherBell);
const reader = new RingReader(plan.inbound, otherBell);
const writer = new RingWriter(plan.outbound, otherBell);
const recordOf = (number: number) => numberedRecord(number, (number * 37) % plan.maxLength);
let sent = 0;
let received = 0;

/** Varies how long a turn takes, so that rings land at every point of the other thread's going to sleep. */
function dawdle() {
  const until = performance.now() + ((sent + received) % 16) / 1000;
  while (performance.now() < until);
}

parentPort?.ref();
ownBell.listen(() => {
  reader.drain((record) => assert.ok(record.equals(recordOf(received++))));
  while (sent < Math.min(plan.toSend, received + plan.lead)) writer.write(recordOf(sent++));
  writer.flush();
  dawdle();
  if (sent === plan.toSend && received === plan.toReceive && writer.backlogBytes === 0) {
    ownBell.close();
    parentPort?.postMessage(received);
  }
});
