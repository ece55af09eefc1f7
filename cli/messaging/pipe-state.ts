import { fstatSync } from 'node:fs';
import { createRequire } from 'node:module';
import { STDOUT } from '../terminal.js';

export interface PipeState {
  /** Some written bytes have not been read, and may never be. */
  readonly hasUnread: boolean;
  readonly hasReader: boolean;
}

/** The part of koffi that is used. It is an optional dependency, so its own types may be absent. */
interface Koffi {
  load(library: null): { func(declaration: string): (...values: unknown[]) => number };
}

// Linux's numbers. The first two differ on PowerPC and MIPS.
const FIONREAD = 0x541b;
const SIOCOUTQ = 0x5411;
const POLLERR = 0x8;
const POLLHUP = 0x10;

/** Returns a function that inspects standard output's pipe or socket, or null if the system does not allow that. */
export function watchPipe(): (() => PipeState) | null {
  const libc = loadLibc();
  if (libc === null) return null;
  // Node has neither call.
  const ioctl = libc.func('int ioctl(int fd, unsigned long request, ...)');
  const poll = libc.func('int poll(void *fds, unsigned long count, int timeout)');
  const isSocket = fstatSync(STDOUT).isSocket();
  return () => {
    const unread = new Int32Array(1);
    ioctl(STDOUT, isSocket ? SIOCOUTQ : FIONREAD, 'void *', unread);
    const pollFd = Int32Array.of(STDOUT, 0);
    poll(pollFd, 1, 0);
    const events = new Int16Array(pollFd.buffer)[3] ?? 0;
    return {
      // A socket discards the bytes that its reader left unread, and reports a reset.
      hasUnread: unread[0] !== 0 || (isSocket && (events & POLLERR) !== 0),
      hasReader: (events & (POLLERR | POLLHUP)) === 0,
    };
  };
}

function loadLibc(): ReturnType<Koffi['load']> | null {
  if (process.platform !== 'linux' || /^(ppc|mips)/.test(process.arch)) return null;
  try {
    return (createRequire(import.meta.url)('koffi') as Koffi).load(null);
  } catch {
    return null;
  }
}
