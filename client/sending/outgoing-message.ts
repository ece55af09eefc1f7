import { MalformedError } from '../../model/errors.js';
import { DEFAULT_PRIORITY } from '../../model/message/envelope.js';
import { encodePrimitiveMap } from '../../model/message/primitives.js';
import type {
  LocalTransactionId,
  OpenWireDestination,
  OpenWireMessage,
} from '../../protocols/openwire/codec/commands.js';
import type { SendOptions } from '../api/options.js';
import { bodyOf, compress, type Body } from '../messages/bodies.js';
import { invalidMessage, primitiveMapOf } from '../messages/values.js';
import { checkOptions } from '../options/checks.js';
import { parsedDestinationOf, type ParsedDestination } from '../options/destination.js';
import { SEND_CHECKS } from '../options/option-checks.js';
import type { ConnectionSettings } from '../options/settings.js';
import type { Producer } from './producer-pool.js';

const NO_OPTIONS: SendOptions = {};

/** A message that has been checked and encoded, and lacks only its id. */
export class OutgoingMessage {
  readonly target: ParsedDestination;
  readonly options: SendOptions;
  readonly persistent: boolean;
  /** The send timeout, or 0 for none. */
  readonly timeout: number;
  /** A reply to a missing destination is not a failure, since the requestor has gone. */
  isReply = false;
  private readonly body: Body;
  private readonly compressed: boolean;
  private readonly properties: Buffer | null;
  private replyTo: OpenWireDestination | null;
  private onIdAssigned: ((id: string) => void) | null = null;

  constructor(destination: string, body: unknown, given: SendOptions | undefined, settings: ConnectionSettings) {
    if (given !== undefined) checkOptions(given, SEND_CHECKS, 'send()');
    const options = (this.options = withGroupFromProperties(given ?? NO_OPTIONS));
    options.signal?.throwIfAborted();
    this.target = parsedDestinationOf(destination);
    this.replyTo = options.replyTo === undefined ? null : parsedDestinationOf(options.replyTo).wire;
    this.persistent = options.persistent ?? true;
    this.timeout = options.timeout ?? settings.sendTimeout;
    try {
      const plain = bodyOf(body, options.bodyType);
      this.compressed = (options.compress ?? settings.useCompression) && plain.content !== null;
      this.body = this.compressed ? compress(plain) : plain;
      this.properties = propertiesOf(options);
    } catch (error) {
      throw error instanceof MalformedError ? invalidMessage(error.message) : error;
    }
  }

  /** Makes the message a request. Its id is also its correlation id, since responders answer with either. */
  markAsRequest(replyTo: string, onIdAssigned: (id: string) => void): void {
    this.replyTo = parsedDestinationOf(replyTo).wire;
    this.onIdAssigned = onIdAssigned;
  }

  /** A `commandId` of 0 asks for no response. */
  toCommand(
    producer: Producer,
    now: number,
    commandId: number,
    transactionId: LocalTransactionId | null = null,
  ): OpenWireMessage {
    const { options, onIdAssigned } = this;
    const messageId = producer.nextMessageId();
    const timestamp = Math.floor(now);
    onIdAssigned?.(producer.lastIdText);
    return {
      kind: this.body.kind,
      commandId,
      responseRequired: commandId !== 0,
      producerId: producer.id,
      destination: this.target.wire,
      transactionId,
      originalDestination: null,
      messageId,
      originalTransactionId: null,
      groupId: options.groupId ?? null,
      groupSequence: options.groupSequence ?? 0,
      correlationId: onIdAssigned ? producer.lastIdText : (options.correlationId ?? null),
      persistent: this.persistent,
      expiration: options.timeToLive ? timestamp + options.timeToLive : 0,
      priority: options.priority ?? DEFAULT_PRIORITY,
      replyTo: this.replyTo,
      timestamp,
      type: options.type ?? null,
      content: this.body.content,
      properties: this.properties,
      dataStructure: null,
      targetConsumerId: null,
      compressed: this.compressed,
      redeliveryCounter: 0,
      brokerPath: null,
      arrival: 0,
      userId: null,
      receivedByBridge: false,
      droppable: false,
      cluster: null,
      brokerInTime: 0,
      brokerOutTime: 0,
      groupFirstForConsumer: false,
    };
  }
}

/** In Java a group is set through two properties, which travel as headers. Left as properties they would do nothing. */
function withGroupFromProperties(options: SendOptions): SendOptions {
  if (options.properties?.JMSXGroupID === undefined && options.properties?.JMSXGroupSeq === undefined) return options;
  const { JMSXGroupID, JMSXGroupSeq, ...properties } = options.properties;
  const group = { groupId: options.groupId ?? JMSXGroupID, groupSequence: options.groupSequence ?? JMSXGroupSeq };
  checkOptions(group, SEND_CHECKS, 'send()');
  return { ...options, ...(group as SendOptions), properties };
}

function propertiesOf({ properties, delay, period, repeat, cron }: SendOptions): Buffer | null {
  if ((properties ?? delay ?? period ?? repeat ?? cron) === undefined) return null;
  const map = primitiveMapOf(Object.entries(properties ?? {}));
  if (delay !== undefined) map.set('AMQ_SCHEDULED_DELAY', { type: 'long', value: BigInt(delay) });
  if (period !== undefined) map.set('AMQ_SCHEDULED_PERIOD', { type: 'long', value: BigInt(period) });
  if (repeat !== undefined) map.set('AMQ_SCHEDULED_REPEAT', { type: 'int', value: repeat });
  if (cron !== undefined) map.set('AMQ_SCHEDULED_CRON', { type: 'string', value: cron });
  return map.size === 0 ? null : encodePrimitiveMap(map);
}
