import { counted, boundedMemoryGoal, GB, inMb, MB, type Benchmark } from './support/benchmark.js';
import { LARGE_BODY, Receiver, Sender } from './support/sender-receiver.js';
import { diskSpaceOf } from './support/trial.js';

const BUSY_QUEUE = '/queue/BUSY';
const KEEPING_QUEUE = '/queue/KEPT';
const ROUND_BYTES = 10 * MB;
const STAGES = 4;
/** As a share of the bytes that pass through. The retained messages account for about a sixth of this. */
const MAX_GROWTH = 0.01;

export const storeReuse: Benchmark = {
  name: 'store-reuse',
  about: 'disk space as 5 GB pass through one queue, while another keeps one message for every 10 MB',
  async run(trial) {
    const home = trial.newBrokerFiles();
    const broker = await trial.start(home);
    const traffic = { bodyBytes: LARGE_BODY, persistent: true };
    const receiver = await Receiver.open(broker, BUSY_QUEUE);
    const busy = await Sender.open(broker, { destination: BUSY_QUEUE, ...traffic });
    const kept = await Sender.open(broker, { destination: KEEPING_QUEUE, ...traffic });
    const roundsPerStage = trial.scaled((5 * GB) / ROUND_BYTES / STAGES);
    const sizes: number[] = [];
    const rows: Record<string, string>[] = [];
    while (sizes.length < STAGES) {
      for (let round = 0; round < roundsPerStage; round++) {
        await Promise.all([busy.send(ROUND_BYTES / LARGE_BODY, receiver), kept.send(1)]);
      }
      const size = diskSpaceOf(home);
      sizes.push(size);
      rows.push({ passed: inMb(busy.sent * LARGE_BODY), 'messages kept': counted(kept.sent), 'on disk': inMb(size) });
    }
    await (await Receiver.open(broker, KEEPING_QUEUE)).waitForCount(kept.sent);

    const growth = Math.max(...sizes) - Math.max(...sizes.slice(0, STAGES / 2));
    const stopsGrowing = {
      goal: `the data folder stops growing: in the second half, by under ${MAX_GROWTH * 100}% of what passes`,
      measured: `grew ${inMb(growth)}`,
      met: growth < (MAX_GROWTH * busy.sent * LARGE_BODY) / 2,
    };
    return { rows, goals: [stopsGrowing, boundedMemoryGoal(trial)] };
  },
};
