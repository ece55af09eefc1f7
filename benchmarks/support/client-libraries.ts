// One workload through two client libraries. Each phase connects, and ends when the broker has confirmed all its work.
import stompit from 'stompit';
import { connect } from '../../client/index.js';
import type { BrokerProcess } from './broker-process.js';

const QUEUE = 'CLIENT.SPEED';
const BODY_BYTES = 256;
/** The limit on unfinished sends, and also the prefetch. */
const WINDOW = 1000;

export interface ClientWorkload {
  readonly broker: BrokerProcess;
  readonly persistent: boolean;
  readonly count: number;
}

export interface ClientLibrary {
  /** The broker confirms each persistent message, and the others all together at the end. */
  send(job: ClientWorkload): Promise<void>;
  /** Reads each body as text and acknowledges each message individually. The broker confirms them at the end. */
  consume(job: ClientWorkload): Promise<void>;
}

function bodyOf(number: number): string {
  return String(number).padEnd(BODY_BYTES);
}

function check(body: string | undefined, number: number): void {
  if (body?.length !== BODY_BYTES || Number.parseInt(body) !== number) throw new Error(`message ${number} is missing`);
}

export const millraceClient: ClientLibrary = {
  async send({ broker, persistent, count }) {
    await using connection = await connect(`tcp://127.0.0.1:${broker.openwirePort}`);
    let sent = 0;
    const sendOn = async (): Promise<void> => {
      while (sent < count) await connection.send(QUEUE, bodyOf(sent++), { persistent });
    };
    await Promise.all(Array.from({ length: WINDOW }, sendOn));
    await connection.flush();
  },

  async consume({ broker, count }) {
    await using connection = await connect(`tcp://127.0.0.1:${broker.openwirePort}`);
    let received = 0;
    for await (const message of await connection.consume(QUEUE, { prefetchSize: WINDOW })) {
      check(message.text(), received);
      await message.ack();
      if (++received === count) break;
    }
  },
};

export const stompitClient: ClientLibrary = {
  send: ({ broker, persistent, count }) =>
    withStompit(broker, (client, finish) => {
      let sent = 0;
      let finished = 0;
      const onFinished = (): void => (++finished === count ? finish() : sendNext());
      const sendNext = (): void => {
        if (sent === count) return;
        const headers = { destination: `/queue/${QUEUE}`, persistent };
        // stompit's types also require an `onError`, which would add a listener for each message.
        if (persistent)
          client.send(headers, { onReceipt: onFinished } as stompit.Client.SendOptions).end(bodyOf(sent++));
        else client.send(headers).end(bodyOf(sent++), onFinished);
      };
      for (let started = 0; started < WINDOW; started++) sendNext();
    }),

  consume: ({ broker, count }) =>
    withStompit(broker, (client, finish) => {
      let received = 0;
      const headers = { destination: `/queue/${QUEUE}`, ack: 'client-individual', 'activemq.prefetchSize': WINDOW };
      client.subscribe(headers, (error, message) => {
        // The client emits the same error.
        if (error) return;
        message.readString('utf8', (_, body) => {
          check(body, received);
          client.ack(message);
          if (++received === count) finish();
        });
      });
    }),
};

/** `finish` disconnects, and waits for the receipt. */
function withStompit(broker: BrokerProcess, work: (client: stompit.Client, finish: () => void) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    stompit.connect({ host: '127.0.0.1', port: broker.stompPort }, (error, client) => {
      if (error) return reject(error);
      client.on('error', reject);
      work(client, () => client.disconnect((failure) => (failure ? reject(failure) : resolve())));
    });
  });
}
