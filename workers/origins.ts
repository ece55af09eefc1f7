import { isLoopback } from '../model/loopback.js';
import type { WebSocketOptions } from '../model/settings.js';

export interface Visit {
  /** The site of the page that opens the WebSocket. Browsers always say, and pages cannot lie about it. */
  readonly origin: string | undefined;
  /** The broker's address that the client connected to. */
  readonly localAddress: string;
  readonly needsPassword: boolean;
}

/**
 * Browsers let any page open a WebSocket to any address. Where loopback is all that protects the broker, only pages
 * from this machine may therefore connect.
 */
export function isOriginAllowed({ allowedOrigins }: WebSocketOptions, visit: Visit): boolean {
  const origin = visit.origin?.toLowerCase();
  if (origin === undefined) return true;
  if (allowedOrigins !== null) return allowedOrigins.includes('*') || allowedOrigins.includes(origin);
  if (visit.needsPassword || !isLoopback(visit.localAddress)) return true;
  // `null` is no URL, and so is refused: any site can have that origin, in a sandboxed frame.
  const page = URL.parse(origin);
  return page !== null && (page.protocol === 'file:' || isLoopback(page.hostname.replace(/^\[|\]$/g, '')));
}
