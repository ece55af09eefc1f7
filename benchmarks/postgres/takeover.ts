import { connect } from '../../client/index.js';
import { nonEphemeralPort } from '../../tests/support/postgres-server.js';
import { counted, type Benchmark } from '../support/benchmark.js';
import type { BrokerProcess } from '../support/broker-process.js';
import { Receiver, Sender, SMALL_BODY } from '../support/sender-receiver.js';
import type { Trial } from '../support/trial.js';

const QUEUE = '/queue/DEEP';
const KILLS = 5;
const MAX_EXTRA_MS = 1000;
const MAX_OUTAGE_MS = 10_000;

interface Takeover {
  /** From the kill until the standby has delivered a message. */
  readonly firstDelivery: number;
  /** From the kill until a `failover:` client with default options has a send confirmed. */
  readonly servedAgain: number;
}

export const postgresTakeover: Benchmark = {
  name: 'postgres-takeover',
  about: "a standby's takeover after kill -9, with no stored messages and with 1 million",
  async run(trial) {
    const empty = await measure(trial, 0);
    const deep = await measure(trial, trial.scaled(1_000_000));
    const extra = deep.firstDelivery - empty.firstDelivery;
    const longest = Math.max(empty.servedAgain, deep.servedAgain);
    return {
      rows: [empty, deep].map(({ stored, firstDelivery, servedAgain }) => ({
        messages: counted(stored),
        [`kill to first delivery (median of ${KILLS})`]: `${counted(firstDelivery)} ms`,
        'kill to a failover client served (longest)': `${counted(servedAgain)} ms`,
      })),
      goals: [
        { goal: 'the stored messages add at most 1 s', measured: `${counted(extra)} ms`, met: extra <= MAX_EXTRA_MS },
        { goal: 'clients are served within 10 s', measured: `${counted(longest)} ms`, met: longest <= MAX_OUTAGE_MS },
      ],
    };
  },
};

async function measure(trial: Trial, stored: number): Promise<Takeover & { stored: number }> {
  const store = await trial.newDatabase();
  let [activePort, standbyPort] = [await nonEphemeralPort(), await nonEphemeralPort()];
  const launch = (port: number): BrokerProcess => trial.launch(trial.newBrokerFiles('', '', port), ['--store', store]);
  let active = launch(activePort);
  await active.ready;
  await (await Sender.open(active, { destination: QUEUE, bodyBytes: SMALL_BODY, persistent: true })).send(stored);

  const takeovers: Takeover[] = [];
  while (takeovers.length < KILLS) {
    const standby = launch(standbyPort);
    await standby.standingBy;
    const url = `failover:(tcp://127.0.0.1:${activePort},tcp://127.0.0.1:${standbyPort})?warnAfterReconnectAttempts=0`;
    takeovers.push(await timeTakeover(active, standby, url, stored > 0));
    [active, activePort, standbyPort] = [standby, standbyPort, activePort];
  }
  await active.kill();
  const sorted = takeovers.map(({ firstDelivery }) => firstDelivery).toSorted((a, b) => a - b);
  const servedAgain = Math.max(...takeovers.map((takeover) => takeover.servedAgain));
  return { stored, firstDelivery: sorted[Math.floor(KILLS / 2)] ?? NaN, servedAgain };
}

/** No stored message is acknowledged, so each takeover finds the same queue. */
async function timeTakeover(
  active: BrokerProcess,
  standby: BrokerProcess,
  url: string,
  hasMessages: boolean,
): Promise<Takeover> {
  await using client = await connect(url);
  const killedAt = performance.now();
  await active.kill();
  const served = client.send('topic://PROBE', 'probe').then(() => performance.now() - killedAt);
  await standby.ready;
  const receiver = await Receiver.open(standby, QUEUE, { ack: 'client' });
  if (!hasMessages) await (await Sender.open(standby, { destination: QUEUE, bodyBytes: SMALL_BODY })).send(1);
  await receiver.waitForCount(1);
  return { firstDelivery: performance.now() - killedAt, servedAgain: await served };
}
