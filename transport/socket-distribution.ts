import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import { MessageChannel, type TransferListItem } from 'node:worker_threads';
import { listen } from './listen.js';

/**
 * How one port's connections reach the shards.
 * - `transfer`: the main thread accepts them and hands them round.
 * - `reusePort`: every shard listens, and the system spreads them.
 * - `pinned`: one shard has them all.
 */
export type SocketDistribution = 'transfer' | 'reusePort' | 'pinned';

const CONNECT_PROBE_MS = 1000;

/** Chooses the distribution by trying what this version of Node supports on this system. */
export async function probeSocketDistribution(shardCount: number): Promise<SocketDistribution> {
  if (shardCount === 1) return 'pinned';
  if (canTransferSockets()) return 'transfer';
  return process.platform === 'linux' && (await canSharePorts()) ? 'reusePort' : 'pinned';
}

/** Node's types before 26 do not know that a socket can be transferred. */
export function asTransferable(socket: Socket): TransferListItem {
  return socket as unknown as TransferListItem;
}

/** A Node that can transfer sockets rejects this unconnected socket for its state; older versions reject its type. */
function canTransferSockets(): boolean {
  const { port1 } = new MessageChannel();
  const socket = new Socket();
  try {
    port1.postMessage(socket, [asTransferable(socket)]);
    return true;
  } catch (error) {
    return error instanceof Error && 'code' in error && error.code === 'ERR_WORKER_HANDLE_NOT_TRANSFERABLE';
  } finally {
    port1.close();
  }
}

async function canSharePorts(): Promise<boolean> {
  const tryPort = (port: number): ReturnType<typeof listen> =>
    listen(
      { host: '127.0.0.1', port, reusePort: true },
      (socket) => socket.destroy(),
      () => {},
    );
  const first = await tryPort(0);
  const second = 'port' in first.result ? await tryPort(first.result.port) : first;
  first.server.close();
  second.server.close();
  return 'port' in second.result;
}

/** Tries to connect, because with `reusePort` the system would let two brokers share a port unnoticed. */
export async function isPortInUse(host: string, port: number): Promise<boolean> {
  const loopbacks: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };
  const socket = connect({ host: loopbacks[host] ?? host, port, signal: AbortSignal.timeout(CONNECT_PROBE_MS) });
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
