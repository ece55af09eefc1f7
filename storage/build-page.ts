import type { Page, PageRequest } from '../model/store-operations.js';

export interface PageEntry {
  readonly position: number;
  readonly redeliveries: number;
  readonly message: Buffer;
}

/** Takes entries, which come in order of position, until the page is full. It asks for none beyond that. */
export function buildPage({ to, maxMessages, maxBytes }: PageRequest, entries: Iterable<PageEntry>): Page {
  const positions: number[] = [];
  const redeliveries: number[] = [];
  const messages: Buffer[] = [];
  let bytes = 0;
  for (const entry of entries) {
    positions.push(entry.position);
    redeliveries.push(entry.redeliveries);
    messages.push(entry.message);
    bytes += entry.message.length;
    if (messages.length >= maxMessages || bytes >= maxBytes) {
      return { positions, redeliveries, messages, through: entry.position };
    }
  }
  return { positions, redeliveries, messages, through: to };
}
