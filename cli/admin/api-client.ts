import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { json } from 'node:stream/consumers';
import { BROKER_HEADER } from '../../model/admin/administration.js';
import { describeConnectFailure } from '../../model/support/connect-failure.js';
import type { Destination } from '../../model/destination/destination.js';
import { quote } from '../../model/errors.js';
import { CommandError, hasCode, passwordFromEnv, type CommonOptions } from '../command.js';

export interface AdminOptions extends CommonOptions {
  readonly admin: string;
  readonly broker?: string;
}

export interface ErrorResponse {
  readonly error: { readonly code: string; readonly message: string };
}

/** The broker's own refusal. */
export class ApiError extends CommandError {
  readonly code: string;

  constructor({ error }: ErrorResponse) {
    super(error.message);
    this.code = error.code;
  }
}

type Query = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

/** For an answer that needs no long work. */
const ANSWER_TIMEOUT_MS = 60_000;

export function pathOf(destination: Destination, resource: string = ''): string {
  return `destinations/${encodeURIComponent(destination)}${resource && `/${resource}`}`;
}

/** The broker's HTTP API. Not by `fetch`, which gives up on an answer that takes five minutes, as a backup's may. */
export class ApiClient {
  private readonly base: URL;
  private readonly auth: string | undefined;
  /** The broker that was asked for or else, once one has answered, that one. No later request reaches another. */
  private brokerName: string | undefined;

  constructor(
    { admin, user, broker }: AdminOptions,
    private readonly signal: AbortSignal,
  ) {
    const base = URL.parse(admin.includes('://') ? admin : `http://${admin.trim()}`);
    if (base === null || !/^https?:$/.test(base.protocol) || base.username !== '') {
      throw new CommandError('--admin must be an HTTP URL without a login, such as http://127.0.0.1:8161.');
    }
    this.base = new URL(`${base.pathname.replace(/\/+$/, '')}/api/`, base);
    this.auth = user && `${user}:${passwordFromEnv('MILLRACE_PASSWORD') ?? ''}`;
    this.brokerName = broker;
  }

  /** The broker that has answered. */
  get broker(): { readonly name: string; readonly url: string } {
    return { name: this.brokerName ?? '', url: this.base.href.replace(/\/api\/$/, '') };
  }

  /** The same, for a sentence. */
  get brokerDescription(): string {
    return `the broker ${quote(this.broker.name)} at ${this.broker.url}`;
  }

  /** The type is the caller's word, which the API's description backs. */
  async get<Answer>(path: string, query: Query = {}, isQuick: boolean = true): Promise<Answer> {
    const pairs = Object.entries(query).flatMap(([name, value]) =>
      [value ?? []].flat().map((item): [string, string] => [name, String(item)]),
    );
    const search = new URLSearchParams(pairs).toString();
    return (await json(await this.open(`${path}?${search}`, 'application/json', { isQuick }))) as Answer;
  }

  async delete(path: string): Promise<void> {
    (await this.open(path, 'application/json', { method: 'DELETE', isQuick: true })).resume();
  }

  /** Resolves once a successful answer of that type has begun. With a `body` it is a POST. */
  async open(
    path: string,
    type: string,
    how: { method?: 'DELETE'; body?: object; isQuick?: boolean } = {},
  ): Promise<IncomingMessage> {
    const { base, auth, signal } = this;
    const url = new URL(path, base);
    if (this.brokerName !== undefined) url.searchParams.set('broker', this.brokerName);
    const request = (base.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
      method: how.method ?? (how.body ? 'POST' : 'GET'),
      headers: { accept: type, ...(how.body && { 'content-type': 'application/json' }) },
      agent: false,
      auth,
      signal,
    });
    if (how.isQuick) request.setTimeout(ANSWER_TIMEOUT_MS, () => request.destroy(new Error('it does not answer')));
    // A later failure also ends the response, whose reader hears of it.
    request.on('error', () => {}).end(JSON.stringify(how.body));
    const [response] = (await once(request, 'response').catch((error: unknown) => {
      signal.throwIfAborted();
      throw new CommandError(`Cannot reach ${base.origin} (${describeConnectFailure(error)}).${this.hintFor(error)}`);
    })) as [IncomingMessage];
    const name = response.headers[BROKER_HEADER];
    if (typeof name === 'string') this.brokerName ??= decodeURIComponent(name);
    if (response.statusCode === 200 && response.headers['content-type']?.startsWith(type)) return response;
    if (response.statusCode === 204 && how.method === 'DELETE') return response;
    throw await this.problemIn(response);
  }

  private hintFor(error: unknown): string {
    if (hasCode(error, 'ECONNREFUSED')) return ' Is the broker running, with HTTP at that address?';
    if (this.base.protocol === 'https:') return '';
    return hasCode(error, 'ECONNRESET') ? ' Does it need https://?' : " Is that the broker's HTTP address?";
  }

  private async problemIn(response: IncomingMessage): Promise<CommandError> {
    const { statusCode, statusMessage } = response;
    const answer = (await json(response).catch(() => null)) as Partial<ErrorResponse> | null;
    if (statusCode === 401) {
      return new CommandError(
        this.auth
          ? 'The broker does not accept that --user with that MILLRACE_PASSWORD.'
          : 'The broker needs a login: give --user, and the password in MILLRACE_PASSWORD.',
      );
    }
    if (answer?.error?.message !== undefined) return new ApiError({ error: answer.error });
    return new CommandError(`${this.base.origin} does not answer as Millrace does (${statusCode} ${statusMessage}).`);
  }
}
