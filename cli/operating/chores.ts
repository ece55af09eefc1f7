import { createInterface } from 'node:readline';
import { createInterface as createPrompt } from 'node:readline/promises';
import type { ChoreResult } from '../../model/administration.js';
import type { Destination } from '../../model/destination.js';
import type { DestinationView } from '../../model/views.js';
import { CommandError, Exit, hasCode, type ExitCode } from '../command.js';
import { note, printJson, printLines } from '../display/output.js';
import { withProgress } from '../display/progress.js';
import { counted, figure, printable } from '../display/text.js';
import { Api, pathOf, type Refusal } from './api.js';
import type { FilterOptions } from './browse.js';

export interface ChoreOptions extends FilterOptions {
  readonly to?: Destination;
  readonly yes?: boolean;
}

type News = Partial<Refusal & Record<'progress' | 'result', ChoreResult>>;

const VERBS = { purge: 'Purged', move: 'Moved', retry: 'Retried' } as const;

export async function runChore(
  chore: keyof typeof VERBS,
  queue: Destination,
  options: ChoreOptions,
  signal: AbortSignal,
): Promise<ExitCode> {
  const { selector, id: ids, cause, origin, limit, to } = options;
  const api = new Api(options, signal);
  if (chore === 'purge' && !options.yes && process.stdin.isTTY) await confirmPurge(api, queue, options, signal);

  let soFar: ChoreResult | undefined;
  const follow = async (): Promise<ChoreResult> => {
    const body = { selector, ids, cause, origin, limit, to };
    for await (const news of newsIn(await api.open(pathOf(queue, chore), 'application/x-ndjson', { body }))) {
      if (news.error) throw new CommandError(news.error.message);
      if (news.result) return news.result;
      soFar = news.progress;
    }
    signal.throwIfAborted();
    throw new CommandError('The connection to the broker was lost.');
  };
  const result = await withProgress(
    () => `${VERBS[chore]} ${figure(soFar?.changed ?? 0)} of ${counted(soFar?.examined ?? 0, 'message')} examined`,
    follow,
  ).catch((error: unknown) => {
    if (soFar)
      note(`${VERBS[chore]} at least ${counted(soFar.changed, 'message')} on ${api.reached} before it stopped.`);
    throw error;
  });

  const { changed, skipped } = result;
  if (options.json) await printJson({ ...result, broker: api.broker });
  else
    await printLines([
      `${VERBS[chore]} ${counted(changed, 'message')} from ${queue}${to ? ` to ${to}` : ''} on ${api.reached}.`,
    ]);
  const missing = Math.min(new Set(ids).size, limit ?? Infinity) - changed - skipped;
  const excuse =
    chore === 'move' ? 'they would reach no destination' : 'they are no dead letters, or where they came from has gone';
  if (skipped > 0) note(`Skipped ${figure(skipped)}: ${excuse}.`);
  if (missing > 0) note(`${counted(missing, 'id')} matched no waiting message.`);
  return skipped > 0 || missing > 0 ? Exit.incomplete : Exit.done;
}

async function* newsIn(input: NodeJS.ReadableStream): AsyncGenerator<News> {
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line) as News;
  } catch (error) {
    if (!hasCode(error, 'ECONNRESET')) throw error;
  }
}

async function confirmPurge(api: Api, queue: Destination, options: ChoreOptions, signal: AbortSignal): Promise<void> {
  const { selector, id, cause, origin, limit } = options;
  const { waiting } = await api.get<DestinationView>(pathOf(queue));
  const which = (selector ?? id ?? cause ?? origin ?? limit) === undefined ? 'the' : 'those chosen of the';
  // Without `terminal`, Ctrl-C stays a signal.
  const prompt = createPrompt({ input: process.stdin, output: process.stderr, terminal: false });
  const question = printable(
    `Delete ${which} ${counted(waiting, 'message')} waiting in ${queue} on ${api.reached}? [y/N] `,
  );
  const noAnswer = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const answer = await Promise.race([prompt.question(question, { signal }), noAnswer]).finally(() => prompt.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError('Nothing was purged.');
}
