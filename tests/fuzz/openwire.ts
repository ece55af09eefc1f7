import fc from 'fast-check';
import { encodePrimitiveMap } from '../../model/message/primitives.js';
import type { Command } from '../../protocols/openwire/codec/commands.js';
import { MAX_STRING_BYTES } from '../../protocols/openwire/codec/limits.js';
import type { WireSettings } from '../../protocols/openwire/codec/wire-settings.js';
import {
  commandsOf,
  commandTypesOf,
  encodeAll,
  encoderFor,
  JAVA_DEFAULTS,
  make,
} from '../protocols/openwire-codec-support.js';
import { textContent } from '../support/openwire-client.js';
import { fuzzConnection, loginOf, offerOf } from './fuzz-connection.js';
import { byteEdits, editBytes, oneOf } from './mutation.js';
import { NAMES, PROPERTIES, SELECTORS } from './shared-values.js';

const connectionId = 'ID:fuzz';
const FEW = oneOf(0, 0, 1);
const INTS = oneOf(0, 1, 1, 2, 1000, -1, 2 ** 31 - 1, -(2 ** 31));
const LONGS = oneOf(0, 0, 0, 1, -1, 1_700_000_001_000, 2n ** 63n - 1n, -(2n ** 63n));
const TEXTS = oneOf(null, null, null, 'a', '', '\0\n:', '\ud83d', '世'.repeat(MAX_STRING_BYTES / 3));
const seldom = <Value>(values: fc.Arbitrary<Value>) => fc.oneof({ weight: 3, arbitrary: fc.constant(null) }, values);
const SELDOM = oneOf(false, false, false, true);

const sessionId = make('SessionId', { connectionId, value: 1 });
const consumerId = FEW.map((value) => make('ConsumerId', { connectionId, sessionId: 1, value }));
const producerId = FEW.map((value) => make('ProducerId', { connectionId, sessionId: 1, value }));
const destination = fc.record({
  kind: oneOf('Queue', 'Queue', 'Queue', 'Topic', 'Topic', 'TempQueue', 'TempTopic'),
  name: NAMES,
});
const BEGUN = [
  make('LocalTransactionId', { value: 1 }),
  make('XATransactionId', { globalTransactionId: Buffer.of(1) }),
];
const transactionId = oneOf(...BEGUN, ...BEGUN, make('XATransactionId', { formatId: -1 }));
const inTransaction = fc.option(transactionId, { freq: 2 });
const messageId = fc
  .record({ producerId, producerSequenceId: fc.oneof(FEW, LONGS), brokerSequenceId: INTS, textView: seldom(TEXTS) })
  .map((fields) => make('MessageId', fields));

const properties = fc.array(PROPERTIES, { maxLength: 3 }).map((pairs) => {
  return encodePrimitiveMap(new Map(pairs.map(([name, value]) => [name, { type: 'string', value }])));
});
const damaged = (bytes: fc.Arbitrary<Uint8Array>) => fc.tuple(bytes, byteEdits).map((both) => editBytes(...both));

const message = fc
  .tuple(
    oneOf('TextMessage', 'BytesMessage', 'MapMessage', 'StreamMessage', 'ObjectMessage', 'BlobMessage', 'Message'),
    fc.record({
      producerId,
      messageId,
      destination,
      transactionId: inTransaction,
      replyTo: fc.option(destination, { freq: 2 }),
      originalDestination: seldom(destination),
      persistent: fc.boolean(),
      compressed: SELDOM,
      priority: oneOf(4, 9, -128, 127),
      expiration: LONGS,
      timestamp: LONGS,
      groupId: TEXTS,
      groupSequence: INTS,
      correlationId: TEXTS,
      type: TEXTS,
      properties: fc.option(damaged(properties), { freq: 2 }),
      content: fc.option(damaged(fc.oneof(fc.constant(textContent('text')), properties))),
    }),
  )
  .map(([kind, fields]) => make(kind, fields));

const subscription = fc
  .record({
    consumerId,
    destination,
    prefetchSize: INTS,
    maximumPendingMessageLimit: INTS,
    selector: seldom(SELECTORS),
    subscriptionName: TEXTS,
    browser: SELDOM,
    exclusive: SELDOM,
    noLocal: SELDOM,
    retroactive: SELDOM,
    dispatchAsync: fc.boolean(),
  })
  .map((fields) => make('ConsumerInfo', fields));

const acknowledgement = fc
  .record({
    consumerId,
    ackType: fc.oneof(fc.nat(7), oneOf(2, 4)),
    firstMessageId: seldom(messageId),
    lastMessageId: messageId,
    messageCount: INTS,
    transactionId: inTransaction,
  })
  .map((fields) => make('MessageAck', fields));

const transactionStep = fc
  .record({ transactionId, type: oneOf(0, 0, 1, 1, 1, 2, 3, 3, 4, 5, 6, 7, 8) })
  .map((fields) => make('TransactionInfo', fields));

const otherCommand = fc.oneof(
  fc.record({ consumerId, timeout: LONGS }).map((fields) => make('MessagePull', fields)),
  fc.record({ consumerId, prefetch: INTS }).map((fields) => make('ConsumerControl', fields)),
  fc
    .record({ producerId, destination: fc.option(destination), windowSize: INTS })
    .map((fields) => make('ProducerInfo', fields)),
  fc.record({ destination, operationType: FEW }).map((fields) => make('DestinationInfo', fields)),
  TEXTS.map((subscriptionName) => make('RemoveSubscriptionInfo', { subscriptionName })),
  fc
    .record({
      objectId: fc.oneof(consumerId, consumerId, producerId, fc.constant(sessionId)),
      lastDeliveredSequenceId: INTS,
    })
    .map((fields) => make('RemoveInfo', fields)),
);

/** Commands that make sense together, and now and then one of any type with any values. */
function commandIn(settings: WireSettings): fc.Arbitrary<Command[]> {
  const types = commandTypesOf(settings.version);
  const sensible = fc.oneof(
    message,
    message,
    subscription,
    acknowledgement,
    acknowledgement,
    transactionStep,
    otherCommand,
  );
  const asked = fc
    .tuple(sensible, fc.boolean())
    .map(([command, responseRequired]) =>
      types.some(({ kind }) => kind === command.kind) ? [{ ...command, responseRequired }] : [],
    );
  return fc.oneof(
    { weight: 20, arbitrary: asked },
    oneOf(...types).chain((type) => commandsOf(settings, [type])),
  );
}

const conversations = fc
  .record({
    version: oneOf(12, 12, 12, 1, 2, 5, 9, 10),
    tight: fc.boolean(),
    cache: fc.boolean(),
    sizePrefix: fc.boolean(),
  })
  .map((choices): WireSettings => ({ ...JAVA_DEFAULTS, ...choices }))
  .chain((settings) => fc.tuple(fc.constant(settings), fc.array(commandIn(settings), { maxLength: 60, size: 'max' })));

const OPENING = [
  loginOf(connectionId),
  make('SessionInfo', { sessionId }),
  ...BEGUN.map((begun) => make('TransactionInfo', { transactionId: begun })),
  make('ConsumerInfo', {
    consumerId: make('ConsumerId', { connectionId, sessionId: 1, value: 0 }),
    destination: make('Queue', { name: 'A' }),
    prefetchSize: 2,
  }),
];

export const openwire = fc.asyncProperty(
  conversations,
  byteEdits,
  oneOf(50, 400, 65_536),
  fc.nat(),
  ([settings, commands], edits, chunkSize, seed) => {
    const said = [...OPENING, ...commands.flat()];
    const bytes = Buffer.concat([offerOf(settings), encodeAll(encoderFor(settings), said)]);
    return fuzzConnection('openwire', editBytes(bytes, edits), chunkSize, seed);
  },
);
