import { destinationOf, kindOf, nameOf, type Destination } from '../../model/destination.js';
import { NO_HEADERS } from '../../model/envelope.js';
import type { Message } from '../../model/message.js';
import { covers, isPattern } from '../../model/wildcard.js';
import { post } from '../routing/post.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import { allStewards } from '../system/address.js';
import type { Answer, Question, RequestKind, Route } from '../system/mail.js';
import { encodeFields, ownMessage, type Fields } from '../system/own-message.js';
import { figuresOf, type Figures } from './figures.js';
import { brokerReply, destinationReply, subscriptionReply } from './replies.js';

const ADDRESS = /^ActiveMQ\.Statistics\.(?:(?<whole>Broker|Subscription)(?:\.|$)|Destination\.?(?<name>.+))/is;
const END_WITH_EMPTY = 'ActiveMQ.Statistics.Destination.List.End.With.Null';

/** Whether a message to this destination is a question for the `statisticsBrokerPlugin`. */
export function isStatisticsAddress(destination: Destination): boolean {
  return ADDRESS.test(nameOf(destination));
}

/** Asks every shard, and posts the replies. */
export function answerEnquiry(asker: Actor, question: Message, replyTo: Destination, done: Done): void {
  const { context } = asker;
  // Replies do not wait for room, so this is what keeps unread ones from piling up.
  if (context.memory.total >= context.limits.memory) {
    return done({ code: 'limit-reached', reason: "There is no room for statistics: the broker's memory is full" });
  }
  const headers = { ...NO_HEADERS, type: 'Advisory', correlationId: question.envelope.headers.correlationId };
  collectReplies(asker, question, (replies) => {
    const messages = replies.map((fields) =>
      ownMessage(context, replyTo, { bodyType: 'map', body: encodeFields(fields), headers }),
    );
    const copies = messages.flatMap((message) => context.forwarding.copiesOf(message));
    post(asker, copies, [], done);
  });
}

function collectReplies(asker: Actor, question: Message, then: (replies: Fields[]) => void): void {
  const { context } = asker;
  const address = question.envelope.destination;
  const { whole, name = '' } = ADDRESS.exec(nameOf(address))?.groups ?? {};
  if (whole?.toLowerCase() === 'broker') {
    return survey(asker, [...context.routes.values()], (all) => then([brokerReply(context, all)]));
  }
  if (whole !== undefined) {
    return askEveryShard<'listConsumers'>(asker, { kind: 'listConsumers', destination: null }, (reports) =>
      then(reports.flat().map((report) => subscriptionReply(context, report))),
    );
  }
  const ending: Fields[] = question.properties.has(END_WITH_EMPTY) ? [{}] : [];
  survey(asker, routesMatching(destinationOf(kindOf(address), name), context.routes), (all) =>
    then([...all.map((figures) => destinationReply(context, figures)), ...ending]),
  );
}

function routesMatching(wanted: Destination, routes: ReadonlyMap<Destination, Route>): Route[] {
  if (isPattern(wanted)) return [...routes.values()].filter(({ destination }) => covers(wanted, destination));
  const route = routes.get(wanted);
  return route ? [route] : [];
}

function survey(asker: Actor, routes: readonly Route[], then: (all: Figures[]) => void): void {
  askEveryShard<'survey'>(asker, { kind: 'survey', routes }, (surveys) => then(figuresOf(surveys)));
}

function askEveryShard<K extends RequestKind>(
  asker: Actor,
  question: Question<K>,
  then: (answers: Answer<K>[]) => void,
): void {
  const answers: Answer<K>[] = [];
  gather(
    allStewards(asker.context.shardCount),
    (steward, answered) =>
      asker.ask<K>(steward, { ...question }, (outcome) => {
        if (outcome.failure === null) answers.push(outcome.value);
        answered(null);
      }),
    () => then(answers),
  );
}
