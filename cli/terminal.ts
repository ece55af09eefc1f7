import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

export const STDOUT = 1;

const AT_START = [0, STDOUT, 2].filter((descriptor) => isatty(descriptor));

function lostDescriptors(): number[] {
  return AT_START.filter((descriptor) => !isatty(descriptor));
}

/** Whether the terminal that showed the log has been closed. */
export function hasLostTerminal(): boolean {
  return lostDescriptors().includes(STDOUT);
}

/** At its exit Node resets each terminal that is still open, and aborts if one has gone. */
export function closeLostTerminal(): void {
  for (const descriptor of lostDescriptors()) closeSync(descriptor);
}
