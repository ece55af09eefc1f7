import type { WebSocket } from 'ws';

const MAX_UNSENT_PONGS = 256;

/**
 * Answers pings in bounded memory, whereas the library would queue pongs without limit. Once too many pongs are unsent,
 * only the latest ping is answered, as RFC 6455 allows in section 5.5.3.
 */
export function answerPings(webSocket: WebSocket): void {
  let unsent = 0;
  let latest: Buffer | null = null;
  const sendLatest = (): void => {
    if (latest === null || unsent === MAX_UNSENT_PONGS) return;
    // A copy, or the pong would keep the socket's whole chunk in memory.
    const payload = new Uint8Array(latest);
    latest = null;
    unsent++;
    webSocket.pong(payload, false, () => {
      unsent--;
      sendLatest();
    });
  };
  webSocket.on('ping', (payload: Buffer) => {
    latest = payload;
    sendLatest();
  });
}
