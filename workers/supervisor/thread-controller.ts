import type { MessagePort } from 'node:worker_threads';
import { expose, wrap, type Endpoint, type Remote } from 'comlink';
import type { Log, LogFields, LogLevel } from '../../model/support/log.js';

// The control plane carries calls from the main thread to the other threads, and brings their log records back.

function endpointOf(port: MessagePort): Endpoint {
  // A Node port has every method that comlink uses, but lacks the DOM's types.
  return port as unknown as Endpoint;
}

export function exposeApi(api: object, port: MessagePort): void {
  expose(api, endpointOf(port));
}

/** Calls another thread's API. Pending calls reject when the thread ends, since they would otherwise never settle. */
export class ThreadController<Api> {
  private readonly remote: Remote<Api>;
  private readonly pending = new Set<(error: Error) => void>();
  private endCause: Error | null = null;

  constructor(port: MessagePort, ended: Promise<Error>) {
    this.remote = wrap<Api>(endpointOf(port));
    void ended.then((error) => {
      this.endCause = error;
      port.close();
      for (const reject of this.pending) reject(error);
    });
  }

  call<Result>(method: (remote: Remote<Api>) => Promise<Result>): Promise<Result> {
    if (this.endCause) return Promise.reject(this.endCause);
    return new Promise((resolve, reject) => {
      this.pending.add(reject);
      void method(this.remote)
        .then(resolve, reject)
        .finally(() => this.pending.delete(reject));
    });
  }
}

type LogRecord = [level: LogLevel, text: string, fields: LogFields | undefined];

export function logTo(port: MessagePort): Log {
  return (level, text, fields) => port.postMessage([level, text, fields] satisfies LogRecord);
}

export function relayLog(port: MessagePort, log: Log): void {
  port.on('message', (record: LogRecord) => log(...record));
}
