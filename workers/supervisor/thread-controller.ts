import type { MessagePort } from 'node:worker_threads';
import { expose, wrap, type Endpoint, type Remote } from 'comlink';
import type { Log, LogFields, LogLevel } from '../../model/support/log.js';

// The control plane: calls from the main thread to the others, and their log records coming back.

function endpointOf(port: MessagePort): Endpoint {
  // A Node port has all that comlink uses, but not the DOM's types.
  return port as unknown as Endpoint;
}

export function exposeApi(api: object, port: MessagePort): void {
  expose(api, endpointOf(port));
}

/** A call to a thread that has died never settles by itself, so each is raced against the thread's end. */
export class ThreadController<Api> {
  private readonly remote: Remote<Api>;
  private readonly pending = new Set<(error: Error) => void>();
  private death: Error | null = null;

  constructor(port: MessagePort, ended: Promise<Error>) {
    this.remote = wrap<Api>(endpointOf(port));
    void ended.then((error) => {
      this.death = error;
      port.close();
      for (const reject of this.pending) reject(error);
    });
  }

  call<Result>(method: (remote: Remote<Api>) => Promise<Result>): Promise<Result> {
    if (this.death) return Promise.reject(this.death);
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
