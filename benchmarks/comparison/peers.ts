// Each broker is started and watched in the same way.
import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../support/trial.js';

export const PEERS = ['activemq', 'millrace', 'nats'] as const;
export type PeerName = (typeof PEERS)[number];

export const ROOT = join(import.meta.dirname, '..', '..', '..');
const POLL_MS = 10;
const MAX_START_MS = 120_000;

export interface Peer {
  readonly name: PeerName;
  readonly process: ChildProcess;
  readonly openwirePort: number;
  /** For STOMP, or NATS's own protocol. */
  readonly textPort: number;
  readonly startMs: number;
  stop(): Promise<unknown>;
}

/** Returns the folder of Debian's ActiveMQ jars, if they are installed. */
export function findActiveMq(): string | null {
  const { stdout, status } = spawnSync('dpkg', ['-L', 'activemq'], { encoding: 'utf8' });
  const jar = status === 0 ? stdout.split('\n').find((file) => file.endsWith('/lib/activemq-broker.jar')) : undefined;
  return jar === undefined ? null : dirname(jar);
}

export function hasProgram(program: string): boolean {
  return spawnSync(program, ['--version']).status === 0;
}

export function isInstalled(name: PeerName): boolean {
  return name === 'millrace' || (name === 'nats' ? hasProgram('nats-server') : findActiveMq() !== null);
}

export async function startPeer(trial: Trial, name: PeerName, moreFlags: readonly string[] = []): Promise<Peer> {
  const folder = trial.newFolder();
  const [openwirePort = 0, textPort = 0] = await freePorts(2);
  const config = join(folder, 'activemq.xml');
  writeFileSync(config, configurationOf(openwirePort, textPort));
  const flags = ['--config', config, '--data', join(folder, 'data'), ...moreFlags];
  const [program = '', ...words] = {
    activemq: [join(ROOT, 'tests', 'interop', 'peers', 'activemq'), ...flags],
    millrace: [process.execPath, trial.options.broker, 'start', ...flags, '--workers', String(trial.options.workers)],
    nats: ['nats-server', '-a', '127.0.0.1', '-p', String(textPort)],
  }[name];

  const started = performance.now();
  const child = spawn(program, words, { stdio: 'ignore' });
  const exited = once(child, 'exit').then(
    () => child.killed || trial.fail(new Error(`${name} ended by itself`)),
    trial.fail,
  );
  const stop = (): Promise<unknown> => {
    child.kill('SIGKILL');
    return exited;
  };
  trial.atEnd(stop);
  while (!(await isListening(textPort))) {
    if (performance.now() - started > MAX_START_MS) throw new Error(`${name} did not start`);
    await sleep(POLL_MS);
  }
  return { name, process: child, openwirePort, textPort, startMs: performance.now() - started, stop };
}

function configurationOf(openwirePort: number, stompPort: number): string {
  return `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
        http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
    <broker xmlns="http://activemq.apache.org/schema/core" brokerName="comparison" useJmx="false">
      <transportConnectors>
        <transportConnector name="openwire" uri="tcp://127.0.0.1:${openwirePort}"/>
        <transportConnector name="stomp" uri="stomp://127.0.0.1:${stompPort}"/>
      </transportConnectors>
    </broker>
  </beans>`;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
