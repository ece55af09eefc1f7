import type { SendOptions } from '../../client/api/options.js';
import { labelOf } from '../../client/options/destination.js';
import { MessageView } from '../../client/messages/message-view.js';
import { OutgoingMessage } from '../../client/sending/outgoing-message.js';
import { AckType, destinationInfo, messageAck } from '../../client/wire/commands.js';
import type { OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import { CommandError } from '../command.js';
import type { ImportConnection } from './import-connection.js';
import { RESPONSE_TIMEOUT_MS } from './source-queries.js';
import { RawConsumer } from './raw-consumer.js';

const MANAGEMENT = 'topic://ActiveMQ.Scheduler.Management';
const JOBS_AT_A_TIME = 500;
const END_OF_JOBS = 'millrace-import-end';
/** The correlation id of the import's own job. One that a kill leaves behind is no user's, and is not counted. */
const PROBE = 'millrace-import-probe';
const PROBE_DELAY_MS = 600_000;

interface Listing {
  jobs: number;
  /** The job ids of the probes. */
  probes: string[];
  /** The number that the broker gave the last probe in the listing. */
  probeSequence: number | null;
}

/** Rejects if the broker does not say. */
export async function countJobs(source: ImportConnection): Promise<number> {
  const { channel } = source;
  const replies = { kind: 'TempQueue', name: `${channel.id.value}:${channel.nextSerial()}` } as const;
  await source.request(destinationInfo(channel.id, 'add', replies));
  const consumer = await RawConsumer.open(source, 'consumer', replies, JOBS_AT_A_TIME);
  try {
    const browser = new JobBrowser(source, consumer, labelOf(replies));
    const { jobs } = await browser.list();
    return jobs > 0 || source.isMillrace ? jobs : await browser.countHidden();
  } finally {
    await consumer.close();
  }
}

class JobBrowser {
  constructor(
    private readonly source: ImportConnection,
    private readonly consumer: RawConsumer,
    private readonly replyTo: string,
  ) {}

  async list(): Promise<Listing> {
    const { replyTo } = this;
    // The broker has sent all the jobs by the time it answers, so a message of our own marks their end.
    const asked = this.send(MANAGEMENT, { replyTo, properties: { AMQ_SCHEDULER_ACTION: 'BROWSE' } }).then(() =>
      this.send(replyTo, { type: END_OF_JOBS }),
    );
    return (await Promise.all([asked, this.readUntilEnd()]))[1];
  }

  /**
   * ActiveMQ drops from its listing, as expired, a job whose time to live is shorter than its wait, though it will
   * deliver it. It numbers all that it lists, so a job of our own in two listings is as far apart as there are jobs.
   */
  async countHidden(): Promise<number> {
    await this.send(this.replyTo, { correlationId: PROBE, delay: PROBE_DELAY_MS });
    const [first, second] = [await this.list(), await this.list()];
    for (const scheduledJobId of second.probes) {
      await this.send(MANAGEMENT, { properties: { AMQ_SCHEDULER_ACTION: 'REMOVE', scheduledJobId } });
    }
    if (first.probeSequence === null) throw new CommandError('ActiveMQ does not list its jobs');
    // Without a scheduler the probe arrives at once, and once only.
    return second.probeSequence === null ? 0 : second.probeSequence - first.probeSequence - second.probes.length;
  }

  private async send(destination: string, options: SendOptions): Promise<void> {
    const { source } = this;
    const draft = new OutgoingMessage(
      destination,
      undefined,
      { persistent: false, ...options },
      source.channel.settings,
    );
    await source.request(draft.toCommand(source.producer, Date.now(), 0));
  }

  private async readUntilEnd(): Promise<Listing> {
    const listing: Listing = { jobs: 0, probes: [], probeSequence: null };
    for (;;) {
      for (const message of await this.take()) {
        const { type, correlationId, messageId } = message;
        if (type === END_OF_JOBS) return listing;
        if (correlationId === PROBE) {
          const { scheduledJobId } = new MessageView(message).properties;
          if (typeof scheduledJobId === 'string') listing.probes.push(scheduledJobId);
          listing.probeSequence = Number(messageId?.producerSequenceId);
        } else {
          listing.jobs++;
        }
      }
    }
  }

  private async take(): Promise<OpenWireMessage[]> {
    const { source, consumer } = this;
    await consumer.waitForMessages(1, RESPONSE_TIMEOUT_MS);
    const messages = consumer.messages.splice(0);
    const [first, last] = [messages[0], messages.at(-1)];
    if (first === undefined || last === undefined) throw new CommandError('ActiveMQ does not answer');
    const range = { destination: last.destination, first: first.messageId, last: last.messageId };
    source.channel.oneway(messageAck(consumer.id, AckType.standard, { ...range, count: messages.length }));
    return messages;
  }
}
