// A thread that is terminated inside an LMDB transaction hangs for ever, and blocks the exit of the process. A program
// that embeds the broker may exit at any moment, so the exit waits for the current transaction and lets no other begin.
// Each side sets its own flag and then reads the other's, so at least one side sees the other's flag.

const IS_WRITING = 0;
const IS_EXITING = 1;
const WORDS = 2;

/** Bounds the wait, in case the store thread has died during a transaction or the disk does not respond. */
const MAX_WAIT_MS = 30_000;

export type ExitGate = Int32Array;

const gates = new Set<ExitGate>();

/** Runs on the thread that starts the store thread. */
export function openExitGate(): ExitGate {
  const gate = new Int32Array(new SharedArrayBuffer(WORDS * Int32Array.BYTES_PER_ELEMENT));
  if (gates.size === 0) process.on('exit', waitForWriters);
  gates.add(gate);
  return gate;
}

export function removeExitGate(gate: ExitGate): void {
  gates.delete(gate);
  if (gates.size === 0) process.off('exit', waitForWriters);
}

function waitForWriters(): void {
  for (const gate of gates) Atomics.store(gate, IS_EXITING, 1);
  for (const gate of gates) Atomics.wait(gate, IS_WRITING, 1, MAX_WAIT_MS);
}

/** Runs a transaction on the store thread or, if the process is exiting, sleeps until the thread is terminated. */
export function passExitGate<Result>(gate: ExitGate, transaction: () => Result): Result {
  Atomics.store(gate, IS_WRITING, 1);
  try {
    if (Atomics.load(gate, IS_EXITING) === 0) return transaction();
  } finally {
    Atomics.store(gate, IS_WRITING, 0);
    Atomics.notify(gate, IS_WRITING);
  }
  for (;;) Atomics.wait(gate, IS_EXITING, 1);
}
