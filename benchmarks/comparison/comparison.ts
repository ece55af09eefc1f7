import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Benchmark } from '../support/benchmark.js';
import { anonymousBytesOf, cpuMicrosecondsOf } from '../support/proc.js';
import type { Trial } from '../support/trial.js';
import { findActiveMq, hasProgram, isInstalled, PEERS, ROOT, startPeer, type Peer, type PeerName } from './peers.js';
import { resultOf, type PeerRun } from './results.js';
import { SCENARIOS, type ScenarioResult, type Scenario, type Timing } from './scenarios.js';
import { ThinLoad } from './thin-load.js';

/** The JVM needs this long to warm up. */
const WARM_UP_MS = 8000;
const MEASURED_MS = 4000;
/** Long enough to outlast the garbage collection that V8 runs 8 s after a start. */
const IDLE_MS = 12_000;
const JAVA_TIMEOUT_MS = 60_000;

export const comparison: Benchmark = {
  name: 'comparison',
  about: 'the same loads on ActiveMQ, Millrace and NATS, as far as they are installed',
  async run(trial) {
    const { peers: wanted, scenarios: named, rounds } = trial.options;
    const peers = available(
      PEERS.filter((name) => wanted?.includes(name) ?? true),
      isInstalled,
      String,
    );
    const hasJava = findActiveMq() !== null && hasProgram('javac');
    const scenarios = available(
      SCENARIOS.filter(({ name }) => named?.includes(name) ?? true),
      ({ thin }) => thin !== undefined || hasJava,
      ({ name }) => `${name}, which needs ActiveMQ's jars and a JDK`,
    );
    const runs: PeerRun[] = [];
    for (let round = 1; round <= rounds; round++) {
      for (const name of peers) {
        console.error(`  round ${round} of ${rounds}: ${name}`);
        runs.push(await measure(trial, name, scenarios));
      }
    }
    return resultOf(runs, scenarios);
  },
};

function available<Item>(items: Item[], isThere: (item: Item) => boolean, describe: (item: Item) => string): Item[] {
  const found = items.filter(isThere);
  for (const item of items) if (!found.includes(item)) console.log(`  left out, as not installed: ${describe(item)}`);
  return found;
}

export function timingOf(trial: Trial): Timing {
  return { warmUpMs: trial.scaled(WARM_UP_MS), measuredMs: trial.scaled(MEASURED_MS) };
}

async function measure(trial: Trial, name: PeerName, scenarios: readonly Scenario[]): Promise<PeerRun> {
  const timing = timingOf(trial);
  const peer = await startPeer(trial, name);
  const idleShare = await idleShareOf(peer, trial.scaled(IDLE_MS));
  const ofJava = scenarios.filter(({ thin }) => thin === undefined && name !== 'nats');
  const figures = ofJava.length > 0 ? await runJmsLoad(trial, peer, ofJava, timing) : [];
  for (const { name: scenario, thin } of scenarios) {
    // NATS stores nothing.
    if (thin === undefined || (name === 'nats' && thin.consumers === 0)) continue;
    figures.push(await new ThinLoad(peer, scenario, thin, trial.fail).run(timing));
  }
  const anonymousBytes = anonymousBytesOf(peer.process);
  await peer.stop();
  return { peer: name, startMs: peer.startMs, idleShare, anonymousBytes, figures };
}

/** The share of one core that an idle broker uses, measured after an equally long wait for it to finish starting. */
async function idleShareOf(peer: Peer, milliseconds: number): Promise<number> {
  await sleep(milliseconds);
  const before = cpuMicrosecondsOf(peer.process);
  await sleep(milliseconds);
  return (cpuMicrosecondsOf(peer.process) - before) / (milliseconds * 1000);
}

async function runJmsLoad(
  trial: Trial,
  peer: Peer,
  scenarios: readonly Scenario[],
  { warmUpMs, measuredMs }: Timing,
): Promise<ScenarioResult[]> {
  const lib = findActiveMq();
  const words = [
    ['-cp', `${lib}/*:${lib}/optional/*`],
    `-Dlog4j.configuration=file:${join(ROOT, 'tests', 'interop', 'harness', 'log4j.properties')}`,
    join(ROOT, 'benchmarks', 'comparison', 'JmsLoad.java'),
    `tcp://127.0.0.1:${peer.openwirePort}`,
    [peer.process.pid, warmUpMs, measuredMs].map(String),
    scenarios.map(({ name }) => name),
  ].flat();
  const timeout = scenarios.length * (warmUpMs + measuredMs + JAVA_TIMEOUT_MS);
  const running = promisify(execFile)('java', words, { timeout });
  trial.atEnd(() => running.child.kill('SIGKILL'));
  const lines = (await running).stdout.trim().split('\n');
  return lines.map((line) => JSON.parse(line) as ScenarioResult);
}
