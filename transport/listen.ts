import { once } from 'node:events';
import { createServer, type ListenOptions, type Server, type Socket } from 'node:net';
import { messageOf } from '../model/errors.js';
import type { Log } from '../model/support/log.js';

/** Room for a whole fleet of clients to reconnect at once. The system may lower it. */
const ACCEPT_BACKLOG = 4096;

export interface ListenRequest {
  readonly host: string;
  readonly port: number;
  /** Lets other threads listen on the same port. */
  readonly reusePort: boolean;
}

/** A failure is a plain value, as errors lose their codes between threads. */
export type ListenResult = { readonly port: number } | { readonly code: string; readonly message: string };

/** Starts a server. Sockets are passed to `accept` paused, with nothing read. */
export async function listen(
  request: ListenRequest,
  accept: (socket: Socket) => void,
  log: Log,
): Promise<{ readonly server: Server; readonly result: ListenResult }> {
  const server = createServer({ pauseOnConnect: true }, accept);
  const options: ListenOptions & ListenRequest = { ...request, backlog: ACCEPT_BACKLOG };
  try {
    await once(server.listen(options), 'listening');
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : '';
    return { server, result: { code, message: messageOf(error) } };
  }
  server.on('error', (error) => log('error', `A connection could not be accepted: ${error.message}`));
  const address = server.address();
  return { server, result: { port: typeof address === 'object' && address !== null ? address.port : request.port } };
}
