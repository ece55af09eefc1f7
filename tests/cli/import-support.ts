import { once } from 'node:events';
import { connect as dial, createServer, type AddressInfo, type Socket } from 'node:net';
import type { TestContext } from 'node:test';
import { connect, type ConnectOptions, type ReadonlyMessage } from '../../client/index.js';
import { cleanUp, MILLRACE, WatchedProcess } from '../support/broker-process.js';

const TRANSACTION_INFO = 7;
const STEPS = { prepare: 1, commit: 3 };

export interface InterruptionPoint {
  readonly side: 'source' | 'target';
  readonly step: keyof typeof STEPS;
  /** True if the broker receives the XA operation, and only its answer is lost. */
  readonly isDone: boolean;
}

/** Every state that a batch's commit passes through. */
export const INTERRUPTION_POINTS: InterruptionPoint[] = [
  { side: 'source', step: 'prepare', isDone: false },
  { side: 'source', step: 'prepare', isDone: true },
  { side: 'target', step: 'prepare', isDone: true },
  { side: 'source', step: 'commit', isDone: true },
  { side: 'target', step: 'commit', isDone: true },
];

/** A proxy that keeps its address across broker restarts, and can pause an import at one XA operation. */
export async function startXaProxy(t: TestContext, port: number) {
  let trap: { cut: InterruptionPoint; passes: number; spring: () => void } | null = null;
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const broker = dial({ port: gate.port, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, broker]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => [client, broker].forEach((each) => each.destroy()));
    }
    broker.pipe(client);
    let pending = Buffer.alloc(0);
    client.on('data', (chunk: Buffer) => {
      pending = Buffer.concat([pending, chunk]);
      while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE()) {
        const frame = pending.subarray(0, 4 + pending.readInt32BE());
        pending = pending.subarray(frame.length);
        if (trap && frame[4] === TRANSACTION_INFO && frame.at(-1) === STEPS[trap.cut.step] && trap.passes-- === 0) {
          const { cut, spring } = trap;
          trap = null;
          broker.unpipe(client).resume();
          if (!cut.isDone) return spring();
          // The answer is short, unlike the messages that may still be coming.
          broker.on('data', (answer: Buffer) => endsInAnswer(answer) && spring());
        }
        broker.write(frame);
      }
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanUp(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const gate = {
    port,
    url: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Resolves when an import has come to that point of its second batch. */
    holdAt: (cut: InterruptionPoint) => new Promise<void>((spring) => (trap = { cut, passes: 1, spring })),
  };
  return gate;
}

/** A Response or an IntegerResponse, in tight encoding. */
function endsInAnswer(chunk: Buffer) {
  return [Buffer.from([0, 0, 0, 11, 30]), Buffer.from([0, 0, 0, 15, 34])].some((start) => chunk.includes(start));
}

export function startImport(t: TestContext, from: string, to: string, args: string[] = [], env = {}) {
  return new WatchedProcess(t, [...MILLRACE, 'import', '--from', from, '--url', to, ...args], { env });
}

export async function runImport(...args: Parameters<typeof startImport>) {
  const [t, from, to, more = [], env] = args;
  const run = startImport(t, from, to, [...more, '--json'], env);
  const { code } = await run.exited;
  return { code, stderr: run.stderr, report: run.stdout === '' ? null : JSON.parse(run.stdout) };
}

/** Numbered texts, whose priorities put one producer's ids out of order wherever a queue goes by priority. */
export async function fill(url: string, queue: string, count: number, options: ConnectOptions = {}) {
  await using connection = await connect(url, options);
  await connection.transaction((transaction) =>
    Promise.all(Array.from({ length: count }, (_, n) => transaction.send(queue, `m${n}`, { priority: n % 10 }))),
  );
}

export function labelOf(message: ReadonlyMessage) {
  return `${message.id} ${message.text()}`;
}

/** Consumes the whole queue, because ActiveMQ's browsers show only part of it. */
export async function drain(url: string, queue: string) {
  await using connection = await connect(url);
  const labels: string[] = [];
  do {
    // The consumer is closed before the queue is checked, because the check might miss messages in flight to it.
    await using consumer = await connection.consume(queue);
    for (let message; (message = await consumer.receive({ timeout: 200 }));) {
      labels.push(labelOf(message));
      await message.ack();
    }
  } while ((await browse(url, queue)).length > 0);
  return labels;
}

export async function browse(url: string, queue: string, options: ConnectOptions = {}) {
  await using connection = await connect(url, options);
  const messages: ReadonlyMessage[] = [];
  for await (const message of connection.browse(queue)) messages.push(message);
  return messages;
}

export const BY_PRIORITY = `<destinationPolicy><policyMap><policyEntries>
  <policyEntry queue="ranked.>" prioritizedMessages="true" maxBrowsePageSize="5000" maxPageSize="5000"/>
  <policyEntry queue="plain.>" maxBrowsePageSize="5000"/>
</policyEntries></policyMap></destinationPolicy>`;

/** The texts of `fill`, as a queue that goes by priority serves them. */
export function rankedTexts(count: number) {
  return Array.from({ length: count }, (_, n) => n)
    .sort((one, other) => (other % 10) - (one % 10))
    .map((n) => `m${n}`);
}
