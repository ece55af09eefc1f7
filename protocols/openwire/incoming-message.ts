import type { Destination } from '../../model/destination/destination.js';
import { clampPriority, NO_HEADERS, type BodyType, type OptionalHeaders } from '../../model/message/envelope.js';
import { RefusedError } from '../../model/errors.js';
import { IMPORT_FORMAT_ID } from '../../model/store/import-format-id.js';
import { Message } from '../../model/message/message.js';
import { isShared, MIN_SHARED_BYTES } from '../../model/message/shared-bytes.js';
import type { MessageId, OpenWireMessage } from './codec/commands.js';
import { verbatimDestinationOf, checkId, checkLength, type ProducerIdFormatter } from './names.js';

const BODY_TYPES: Readonly<Record<OpenWireMessage['kind'], BodyType>> = {
  Message: 'none',
  TextMessage: 'text',
  BytesMessage: 'bytes',
  MapMessage: 'map',
  StreamMessage: 'stream',
  ObjectMessage: 'object',
  BlobMessage: 'blob',
};

export function incomingMessageOf(
  wire: OpenWireMessage,
  destination: Destination,
  producers: ProducerIdFormatter,
  now: number,
): Message {
  const { messageId } = wire;
  const producerId = messageId?.producerId ?? wire.producerId;
  if (messageId === null || producerId === null) throw new RefusedError('illegal-state', 'The message has no id');
  return Message.of({
    destination,
    producerId: producers.textOf(producerId),
    sequence: messageId.producerSequenceId,
    persistent: wire.persistent,
    priority: clampPriority(wire.priority),
    timestamp: wire.timestamp,
    expiration: wire.expiration,
    brokerInTime: now,
    properties: wire.properties && propertiesOf(wire.properties, wire.content),
    bodyType: BODY_TYPES[wire.kind],
    compressed: wire.compressed,
    body: wire.content,
    headers: hasOptionalHeaders(wire, messageId) ? optionalHeadersOf(wire, messageId) : NO_HEADERS,
  });
}

/** A large body is packed where it lies, over the rest of its frame. */
function propertiesOf(properties: Uint8Array, content: Uint8Array | null): Uint8Array {
  const isInTheWay = content !== null && content.length >= MIN_SHARED_BYTES && isShared(properties);
  return isInTheWay ? Buffer.from(properties) : properties;
}

export function isImported({ transactionId }: OpenWireMessage): boolean {
  return transactionId?.kind === 'XATransactionId' && transactionId.formatId === IMPORT_FORMAT_ID;
}

function hasOptionalHeaders(wire: OpenWireMessage, { textView }: MessageId): boolean {
  if (isImported(wire)) return true;
  const text = wire.correlationId ?? wire.type ?? wire.groupId ?? wire.userId ?? textView;
  const destination = wire.replyTo ?? wire.originalDestination;
  return text !== null || destination !== null || wire.groupSequence !== 0 || wire.kind === 'BlobMessage';
}

function optionalHeadersOf(wire: OpenWireMessage, { textView }: MessageId): OptionalHeaders {
  return {
    correlationId: checkLength('JMSCorrelationID', wire.correlationId),
    type: checkLength('JMSType', wire.type),
    replyTo: verbatimDestinationOf(wire.replyTo),
    groupId: checkLength('JMSXGroupID', wire.groupId),
    groupSequence: wire.groupSequence,
    userId: checkLength('JMSXUserID', wire.userId),
    originalDestination: verbatimDestinationOf(wire.originalDestination),
    foreignId: checkId('JMSMessageID', textView),
    blob:
      wire.kind === 'BlobMessage'
        ? [
            checkLength("A blob's URL", wire.remoteBlobUrl),
            checkLength("A blob's type", wire.mimeType),
            wire.deletedByBroker,
          ]
        : null,
    subject: null,
    earlierDeliveries: isImported(wire) ? Math.max(0, wire.redeliveryCounter) : 0,
    transactionId: null,
  };
}
