import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

export const STDOUT = 1;

const TERMINALS_AT_START = [0, STDOUT, 2].filter((descriptor) => isatty(descriptor));

function lostDescriptors(): number[] {
  return TERMINALS_AT_START.filter((descriptor) => !isatty(descriptor));
}

/** Whether the terminal that showed the log has been closed. */
export function hasLostTerminal(): boolean {
  return lostDescriptors().includes(STDOUT);
}

/** On exit Node resets each terminal descriptor that is still open, and aborts if the terminal has closed. */
export function closeLostTerminal(): void {
  for (const descriptor of lostDescriptors()) closeSync(descriptor);
}
