import { timingOf } from '../comparison/comparison.js';
import { startPeer, type Peer } from '../comparison/peers.js';
import { THIN_STORE } from '../comparison/scenarios.js';
import { ThinLoad } from '../comparison/thin-load.js';
import { counted, type Benchmark } from '../support/benchmark.js';
import type { Trial } from '../support/trial.js';

const MIN_RATIO = 5;

export const postgresSends: Benchmark = {
  name: 'postgres-sends',
  about: "the comparison's thin-store on PostgreSQL, against ActiveMQ with KahaDB on the same disk",
  async run(trial) {
    const theirs = await rateOf(trial, await startPeer(trial, 'activemq'));
    const ours = await rateOf(trial, await startPeer(trial, 'millrace', ['--store', await trial.newDatabase()]));
    const ratio = ours / theirs;
    return {
      rows: [
        { broker: 'ActiveMQ on KahaDB', 'receipts a second': counted(theirs) },
        { broker: 'Millrace on PostgreSQL', 'receipts a second': counted(ours) },
      ],
      goals: [
        {
          goal: `at least ${MIN_RATIO} times ActiveMQ`,
          measured: `${ratio.toFixed(1)} times`,
          met: ratio >= MIN_RATIO,
        },
      ],
    };
  },
};

async function rateOf(trial: Trial, peer: Peer): Promise<number> {
  const load = new ThinLoad(peer, 'thin-store', THIN_STORE, trial.fail);
  const { rate } = await load.run(timingOf(trial));
  await peer.stop();
  return rate;
}
