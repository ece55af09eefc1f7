import { Worker } from 'node:worker_threads';
import { createDoorbell, Doorbell } from '../../workers/ipc/doorbell.js';
import { createRing, RingReader, RingWriter } from '../../workers/ipc/ring.js';
import { counted, inMicroseconds, KB, MB, sizeLabel, type Benchmark } from '../support/benchmark.js';
import type { Trial } from '../support/trial.js';
import type { RingPair } from './ring-thread.js';

const RING_BYTES = MB;
const WARM_UP_MS = 500;
const MEASURED_MS = 1500;

export const ring: Benchmark = {
  name: 'ring',
  about: 'a ring alone, between two threads: a stream of records, and one at a time there and back',
  async run(trial) {
    const rows: Record<string, string>[] = [];
    const groups = new Map<string, { rate: number }>();
    for (const size of [64, KB, 64 * KB]) {
      const rate = await rateOf(trial, size, RING_BYTES / 2 / size);
      groups.set(sizeLabel(size), { rate });
      rows.push({
        record: sizeLabel(size),
        'a second': counted(rate),
        'MB a second': counted((rate * size) / MB),
        'there and back': inMicroseconds(1e6 / (await rateOf(trial, size, 1))),
      });
    }
    return {
      rows,
      goals: [],
      charts: [{ name: 'ring', title: 'A ring between two threads: records a second', groups }],
    };
  },
};

/** Measures records per second, with at most `window` records unanswered. */
async function rateOf(trial: Trial, size: number, window: number): Promise<number> {
  const [there, back] = [createRing(RING_BYTES), createRing(RING_BYTES)];
  const pair: RingPair = { there, back, nearBell: createDoorbell(), farBell: createDoorbell() };
  const [ownBell, farBell] = [new Doorbell(pair.nearBell), new Doorbell(pair.farBell)];
  const [writer, reader] = [new RingWriter(there, farBell), new RingReader(back, farBell)];
  const worker = new Worker(new URL('./ring-thread.js', import.meta.url), { workerData: pair });
  trial.atEnd(() => worker.terminate());
  const record = Buffer.alloc(size);
  let [written, answered] = [0, 0];
  let onAnswer = (): void => {};
  ownBell.listen(() => {
    reader.drain((answer) => (answered = answer.readDoubleLE()));
    for (; written - answered < window; written++) {
      record.writeDoubleLE(written);
      writer.write(record);
    }
    writer.flush();
    if (answered > 0) onAnswer();
  });
  const runFor = (milliseconds: number): Promise<number> =>
    new Promise((resolve, reject) => {
      const [start, before] = [performance.now(), answered];
      worker.once('error', reject);
      onAnswer = () => {
        const elapsed = performance.now() - start;
        if (elapsed >= milliseconds) resolve(((answered - before) * 1000) / elapsed);
      };
    });
  try {
    // The first answer says that the thread has loaded.
    await runFor(0);
    await runFor(trial.scaled(WARM_UP_MS));
    return await runFor(trial.scaled(MEASURED_MS));
  } finally {
    ownBell.close();
    await worker.terminate();
  }
}
