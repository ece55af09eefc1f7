// What OpenWire lets a client find out about an ActiveMQ broker.
import type { SendOptions } from '../../client/api/options.js';
import { labelOf } from '../../client/options/destination.js';
import { settingsOf } from '../../client/options/settings.js';
import { parseUrl } from '../../client/options/url.js';
import { Draft } from '../../client/sending/draft.js';
import { defer, within } from '../../client/waiting.js';
import { AckType, destinationInfo, messageAck } from '../../client/wire/commands.js';
import { Connector } from '../../client/wire/connector.js';
import type { BrokerInfo, DataStructure, Queue } from '../../protocols/openwire/codec/commands.js';
import { CommandError } from '../command.js';
import type { Login, Peer } from './peer.js';
import { Tap } from './tap.js';

const ANSWER_PATIENCE_MS = 30_000;
const ADVISORY_QUIET_MS = 250;
const EVERYTHING = 2 ** 30;
const JOBS_AT_A_TIME = 500;
const END_OF_JOBS = 'millrace-import-end';

export interface DurableSubscription {
  readonly clientId: string;
  readonly name: string;
  readonly topic: string;
}

/** A browser also sees the messages that consumers hold. */
export async function hasMessages(source: Peer, queue: Queue): Promise<boolean> {
  const browser = await Tap.open(source, 'browser', queue, 1);
  await browser.fill(1, ANSWER_PATIENCE_MS);
  const isEmpty = browser.hasEnded && browser.messages.length === 0;
  await browser.close();
  return !isEmpty;
}

/** Null if the broker sends no advisories. */
export async function listQueues(source: Peer): Promise<string[] | null> {
  const news = await replayOf(source, 'ActiveMQ.Advisory.Queue');
  // There is always the import's own connection to tell of.
  if (news.length === 0 && (await replayOf(source, 'ActiveMQ.Advisory.Connection')).length === 0) return null;
  const names = news.flatMap((item) =>
    item.kind === 'DestinationInfo' && item.destination?.kind === 'Queue' ? [item.destination.name] : [],
  );
  return [...new Set(names)].sort();
}

/** A new listener is first told of all that exists. */
async function replayOf(source: Peer, name: string): Promise<DataStructure[]> {
  const tap = await Tap.open(source, 'consumer', { kind: 'Topic', name }, EVERYTHING);
  await tap.fill(Infinity, ADVISORY_QUIET_MS);
  await tap.close();
  return tap.messages.flatMap(({ dataStructure }) => dataStructure ?? []);
}

export async function countJobs(source: Peer): Promise<number> {
  const { channel } = source;
  const replies = { kind: 'TempQueue', name: `${channel.id.value}:${channel.nextSerial()}` } as const;
  await source.ask(destinationInfo(channel.id, 'add', replies));
  const tap = await Tap.open(source, 'consumer', replies, JOBS_AT_A_TIME);
  const send = (destination: string, options: SendOptions): Promise<unknown> => {
    const draft = new Draft(destination, undefined, { persistent: false, ...options }, channel.settings);
    return source.ask(draft.finish(source.producer, Date.now(), 0));
  };
  const browse = { replyTo: labelOf(replies), properties: { AMQ_SCHEDULER_ACTION: 'BROWSE' } };
  // The broker has sent all the jobs by the time it answers, so a message of our own marks their end.
  const asked = send('topic://ActiveMQ.Scheduler.Management', browse).then(() =>
    send(labelOf(replies), { type: END_OF_JOBS }),
  );
  try {
    const [, jobs] = await Promise.all([asked, countUntilEnd(source, tap)]);
    return jobs;
  } finally {
    await tap.close();
  }
}

async function countUntilEnd(source: Peer, tap: Tap): Promise<number> {
  for (let count = 0; ;) {
    await tap.fill(1, ANSWER_PATIENCE_MS);
    const messages = tap.messages.splice(0);
    const [first, last] = [messages[0], messages.at(-1)];
    if (first === undefined || last === undefined) throw new CommandError('ActiveMQ does not answer');
    count += messages.length;
    if (last.type === END_OF_JOBS) return count - 1;
    const range = { destination: last.destination, first: first.messageId, last: last.messageId };
    source.channel.post(messageAck(tap.id, AckType.standard, { ...range, count: messages.length }));
  }
}

/** ActiveMQ lists them only for another broker that wants to keep its own in step, so that is how the question is put. */
export async function listDurableSubscriptions(source: Peer, login: Login): Promise<DurableSubscription[]> {
  const { clock, id } = source.channel;
  const url = parseUrl(login.url);
  const settings = settingsOf(...url.levels, { username: login.username, password: login.password });
  const connectionId = { ...id, value: `${id.value}:subscriptions` };
  const connector = new Connector(url, { ...settings, clientId: undefined }, connectionId, clock);
  const link = await connector.connect(new AbortController().signal);
  const answer = defer<DurableSubscription[]>();
  link.onEnd = answer.reject;
  link.onCommand = (command) => {
    if (command.kind === 'Response' || command.kind === 'ExceptionResponse') {
      answer.reject(new CommandError('the broker does not list them'));
    }
    if (command.kind !== 'BrokerSubscriptionInfo') return;
    answer.resolve(
      (command.subscriptionInfos ?? []).flatMap((info) =>
        info?.subscriptionName && info.destination
          ? [{ clientId: info.clientId ?? '', name: info.subscriptionName, topic: info.destination.name }]
          : [],
      ),
    );
  };
  link.write(subscriptionsRequest(connectionId.value));
  try {
    return await within(clock, { timeout: ANSWER_PATIENCE_MS }, 'The broker did not answer', answer.promise);
  } finally {
    link.shutDown();
  }
}

function subscriptionsRequest(id: string): BrokerInfo {
  return {
    kind: 'BrokerInfo',
    commandId: 2,
    responseRequired: true,
    brokerId: { kind: 'BrokerId', value: id },
    brokerUrl: null,
    peerBrokerInfos: null,
    brokerName: 'millrace-import',
    slaveBroker: false,
    masterBroker: false,
    faultTolerantConfiguration: false,
    duplexConnection: false,
    networkConnection: true,
    connectionId: 0,
    brokerUploadUrl: null,
    networkProperties: 'syncDurableSubs=true\ndynamicallyIncludedDestinations=[topic://>]\n',
  };
}
