import { fdatasyncSync } from 'node:fs';
import type { Connection, Consumer, Message } from '../../client/index.js';
import { isTopic, targetOf } from '../../client/options/destination.js';
import { CommandError, Exit, type ExitCode } from '../command.js';
import { isOutputFile, note, print } from '../display/output.js';
import { withProgress } from '../display/progress.js';
import { counted, figure, jsonLine } from '../display/text.js';
import { STDOUT } from '../terminal.js';
import { connectTo, type BrokerOptions } from './connection.js';
import { bodyOf, recordOf, shownBodyOf } from './message-forms.js';

export interface ReceiveOptions extends BrokerOptions {
  readonly count: number;
  readonly all?: boolean;
  readonly follow?: boolean;
  readonly timeout?: number;
  readonly selector?: string;
  readonly durable?: string;
  readonly clientId?: string;
}

/** A file is synced once for so many. */
const BATCH_MESSAGES = 100;
const ALL_TIMEOUT_MS = 1000;

export async function receive(destination: string, options: ReceiveOptions, signal: AbortSignal): Promise<ExitCode> {
  const { all, follow, selector, durable, clientId } = options;
  if (durable !== undefined && clientId === undefined) throw new CommandError('--durable needs --client-id.');
  const wanted = all || follow ? Infinity : options.count;
  const isLive = isTopic(targetOf(destination).wire) && durable === undefined;
  const prefetchSize = isLive ? undefined : Math.min(wanted, 2 * BATCH_MESSAGES);

  const connection = await connectTo(options, { signal, clientId });
  try {
    const consumer = await connection.consume(destination, { selector, durable, prefetchSize });
    const reading = new Reading(connection, consumer, wanted, options);
    const work = (): Promise<void> => reading.run(signal);
    // On a terminal, and at the end of a pipe that leads there, the messages themselves show the progress.
    await (isOutputFile && !follow
      ? withProgress(() => `Received ${counted(reading.count, 'message')}`, work)
      : work());
    if (wanted === Infinity || reading.count === wanted) return Exit.done;
    note(
      wanted === 1 ? 'No message came in time.' : `Only ${figure(reading.count)} of ${figure(wanted)} came in time.`,
    );
    return Exit.incomplete;
  } finally {
    await connection.close();
  }
}

class Reading {
  count = 0;

  constructor(
    private readonly connection: Connection,
    private readonly consumer: Consumer,
    private readonly wanted: number,
    private readonly options: ReceiveOptions,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { all, timeout = all ? ALL_TIMEOUT_MS : undefined } = this.options;
    while (this.count < this.wanted) {
      const first = await this.consumer.receive({ timeout, signal });
      if (first === null) return;
      await this.writeBatch(first, signal);
    }
  }

  private async writeBatch(first: Message, signal: AbortSignal): Promise<void> {
    const size = Math.min(BATCH_MESSAGES, this.wanted - this.count);
    const written: Message[] = [];
    try {
      for (let message: Message | null = first; message !== null;) {
        await print(this.outputOf(message));
        written.push(message);
        message = written.length < size && !signal.aborted ? await this.consumer.receive({ timeout: 0 }) : null;
      }
    } finally {
      if (isOutputFile) fdatasyncSync(STDOUT);
      for (const message of written) void message.ack();
      await this.connection.flush();
      this.count += written.length;
    }
  }

  private outputOf(message: Message): string | Uint8Array {
    if (this.options.json) return jsonLine(recordOf(message));
    if (process.stdout.isTTY) return `${shownBodyOf(message)}\n`;
    return this.wanted === 1 ? bodyOf(message) : Buffer.concat([bodyOf(message), Buffer.from('\n')]);
  }
}
