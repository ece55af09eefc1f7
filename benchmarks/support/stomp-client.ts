import { connect, type Socket } from 'node:net';

const MAX_SILENCE_SECONDS = 60;
const NEWLINE = 0x0a;
const [MESSAGE, ERROR] = Buffer.from('ME');

export type Headers = Readonly<Record<string, string | number>>;

export function frameOf(command: string, headers: Headers, body: string = ''): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}:${value}\n`);
  return `${command}\n${lines.join('')}\n${body}\0`;
}

/**
 * A minimal STOMP client that costs far less CPU than the broker. Bodies must have no NUL, and only one task may wait
 * at a time.
 */
export class StompClient {
  /** Receives each MESSAGE frame without its NUL. An exception here fails the benchmark. */
  onMessage: (frame: Buffer) => void = () => {};
  private readonly socket: Socket;
  private unread: Buffer = Buffer.alloc(0);
  private unanswered = 0;
  private afterData: (() => void) | null = null;
  private isClosed = false;

  constructor(port: number, fail: (error: Error) => void) {
    const failUnlessClosed = (error: Error): void => {
      if (!this.isClosed) fail(error);
    };
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true })
      .on('data', (chunk) => this.read(chunk))
      .on('error', failUnlessClosed)
      .on('close', () => failUnlessClosed(new Error('the broker closed a connection')))
      .on('timeout', () => {
        if (this.afterData !== null)
          fail(new Error(`a message or a receipt is lost: nothing came for ${MAX_SILENCE_SECONDS} s`));
      })
      .setTimeout(MAX_SILENCE_SECONDS * 1000);
  }

  async logIn(clientId: string | undefined): Promise<void> {
    const identity: Headers = clientId === undefined ? {} : { 'client-id': clientId };
    this.writeRequest(frameOf('CONNECT', { 'accept-version': '1.2', host: '/', ...identity }));
    await this.waitForReceipts();
  }

  async request(command: string, headers: Headers): Promise<void> {
    this.writeRequest(frameOf(command, { ...headers, receipt: 0 }));
    await this.waitForReceipts();
  }

  /** Writes frames of which exactly one asks for an answer. */
  writeRequest(frames: Buffer | string): void {
    this.unanswered++;
    this.socket.write(frames);
  }

  waitForReceipts(allBut: number = 0): Promise<void> {
    return this.until(() => this.unanswered <= allBut);
  }

  /** Waits for `holds` to be true, checking it whenever data arrives. */
  async until(holds: () => boolean): Promise<void> {
    if (holds()) return;
    // Restart the idle timeout.
    this.socket.setTimeout(MAX_SILENCE_SECONDS * 1000);
    while (!holds()) await new Promise<void>((resolve) => (this.afterData = resolve));
    this.afterData = null;
  }

  async disconnect(): Promise<void> {
    this.isClosed = true;
    await this.request('DISCONNECT', {});
    this.close();
  }

  close(): void {
    this.isClosed = true;
    this.socket.destroy();
  }

  private read(chunk: Buffer): void {
    const bytes = this.unread.length === 0 ? chunk : Buffer.concat([this.unread, chunk]);
    let start = 0;
    try {
      for (let end = bytes.indexOf(0); end >= 0; start = end + 1, end = bytes.indexOf(0, start)) {
        while (bytes[start] === NEWLINE) start++;
        this.handle(bytes.subarray(start, end));
      }
    } catch (error) {
      this.socket.destroy(error as Error);
      return;
    }
    this.unread = bytes.subarray(start);
    this.afterData?.();
  }

  private handle(frame: Buffer): void {
    if (frame[0] === MESSAGE) this.onMessage(frame);
    else if (frame[0] === ERROR) throw new Error(`the broker sent ${frame.toString()}`);
    else this.unanswered--;
  }
}
