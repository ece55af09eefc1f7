import { setTimeout as pause } from 'node:timers/promises';
import { counted, boundedMemoryGoal, GB, inMb, type Benchmark } from './support/benchmark.js';
import { LARGE_BODY, Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { diskSpaceOf, withPolicy } from './support/trial.js';

const QUEUE = '/queue/BULK';
const OTHER_QUEUE = '/queue/OTHER';
const CONFIGURATION = `
  ${withPolicy('<policyEntry queue="BULK"><pendingQueuePolicy><fileQueueCursor/></pendingQueuePolicy></policyEntry>')}
  <systemUsage><systemUsage><memoryUsage><memoryUsage limit="32 mb"/></memoryUsage></systemUsage></systemUsage>`;
const PAUSE_MILLISECONDS = 5;
const MAX_ROUND_TRIP_MILLISECONDS = 1000;

export const fileCursor: Benchmark = {
  name: 'file-cursor',
  about: '2 GB of non-persistent messages into a file cursor and out again, under a 32 MB memory limit',
  async run(trial) {
    const home = trial.newBrokerFiles(CONFIGURATION);
    const broker = await trial.start(home);
    const messages = trial.scaled((2 * GB) / LARGE_BODY);
    const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: LARGE_BODY });
    const otherReceiver = await Receiver.open(broker, OTHER_QUEUE);
    const otherSender = await Sender.open(broker, { destination: OTHER_QUEUE, bodyBytes: SMALL_BODY });
    const rows: Record<string, string>[] = [];
    let longest = 0;

    async function phase(name: string, work: () => Promise<void>): Promise<void> {
      const began = performance.now();
      const trips = await timeRepeatedly(() => otherSender.send(1, otherReceiver), work());
      const slowest = trips.reduce((a, b) => Math.max(a, b));
      longest = Math.max(longest, slowest);
      rows.push({
        phase: `${name} ${inMb(messages * LARGE_BODY)}`,
        time: `${counted(performance.now() - began)} ms`,
        'on disk after': inMb(diskSpaceOf(home)),
        'round trips': counted(trips.length),
        longest: `${counted(slowest)} ms`,
      });
    }

    await phase('fill', () => sender.send(messages));
    await phase('drain in order', async () => (await Receiver.open(broker, QUEUE)).waitForCount(messages));
    const goOn = {
      goal: `round trips on another queue go on, each within ${MAX_ROUND_TRIP_MILLISECONDS} ms`,
      measured: `longest ${counted(longest)} ms`,
      met: longest <= MAX_ROUND_TRIP_MILLISECONDS,
    };
    return { rows, goals: [goOn, boundedMemoryGoal(trial)] };
  },
};

/** Runs `step` again and again, at least once, until `work` is done. */
async function timeRepeatedly(step: () => Promise<void>, work: Promise<void>): Promise<number[]> {
  const times: number[] = [];
  let isDone = false;
  async function repeat(): Promise<void> {
    do {
      const began = performance.now();
      await step();
      times.push(performance.now() - began);
      await pause(PAUSE_MILLISECONDS);
    } while (!isDone);
  }
  await Promise.all([repeat(), work.finally(() => (isDone = true))]);
  return times;
}
