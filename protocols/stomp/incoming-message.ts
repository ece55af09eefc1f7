import type { Respond, Send } from '../../actors/client.js';
import type { Destination } from '../../model/destination.js';
import { clampPriority, DEFAULT_PRIORITY, NO_HEADERS, type OptionalHeaders } from '../../model/envelope.js';
import { MalformedError, RefusedError } from '../../model/errors.js';
import { Message } from '../../model/message.js';
import type { DestinationNames } from './destination-names.js';
import { isTrue, type Frame, type Header } from './frame.js';
import { badHeader, INT_MAX, integerOf, missingHeader } from './header-values.js';
import { mapFromJson } from './map-from-json.js';
import { checkTransformation, MAP_JSON } from './transformations.js';

/** What a SEND's headers come to. */
interface SendHeaders {
  destinations: readonly Destination[] | null;
  transaction: string | null;
  persistent: boolean;
  priority: number;
  expiration: number;
  timestamp: number | null;
  isCounted: boolean;
  isMap: boolean;
  declaredType: 'utf8' | 'bytes' | null;
  optional: OptionalHeaders;
  properties: string[] | null;
}

/** Turns one connection's SEND frames into messages. */
export class IncomingMessages {
  private readonly producerId: string;
  private lastSequence = 0;

  constructor(
    connectionId: string,
    private readonly names: DestinationNames,
  ) {
    this.producerId = `${connectionId}:-1:1`;
  }

  sendOf(frame: Frame, now: number, respond: Respond | null): Send & { respond: Respond | null } {
    const headers = this.interpret(frame.headers);
    const { destinations, transaction } = headers;
    const destination = destinations?.[0];
    if (destinations === null || destination === undefined) throw missingHeader(frame, 'destination');
    const message = Message.of({
      destination,
      producerId: this.producerId,
      sequence: ++this.lastSequence,
      persistent: headers.persistent,
      priority: headers.priority,
      timestamp: headers.timestamp ?? now,
      expiration: headers.expiration,
      brokerInTime: now,
      properties: headers.properties,
      bodyType: headers.isMap ? 'map' : (headers.declaredType ?? (headers.isCounted ? 'bytes' : 'utf8')),
      compressed: false,
      body: headers.isMap ? mapOf(frame.body) : frame.body,
      headers: headers.optional,
    });
    return { kind: 'send', message, composite: destinations.length > 1 ? destinations : null, transaction, respond };
  }

  private interpret(headers: readonly Header[]): SendHeaders {
    const send: SendHeaders = {
      destinations: null,
      transaction: null,
      persistent: false,
      priority: DEFAULT_PRIORITY,
      expiration: 0,
      timestamp: null,
      isCounted: false,
      isMap: false,
      declaredType: null,
      optional: NO_HEADERS,
      properties: null,
    };
    for (const header of withoutRepeats(headers)) this.apply(header, send);
    return send;
  }

  private apply({ name, value }: Header, send: SendHeaders): void {
    switch (name) {
      case 'destination':
        send.destinations = this.names.parse(value);
        return;
      case 'content-length':
        send.isCounted = true;
        return;
      case 'persistent':
        send.persistent = isTrue(value);
        return;
      case 'transaction':
        send.transaction = value;
        return;
      case 'priority':
        send.priority = clampPriority(integerOf(name, value, INT_MAX));
        return;
      case 'expires':
        send.expiration = integerOf(name, value, Number.MAX_SAFE_INTEGER);
        return;
      case 'timestamp':
        send.timestamp = integerOf(name, value, Number.MAX_SAFE_INTEGER);
        return;
      case 'amq-msg-type':
        send.declaredType = bodyTypeOf(value);
        return;
      case 'transformation':
        checkTransformation(value, [MAP_JSON]);
        send.isMap = true;
        // It is also a property, as in ActiveMQ.
        break;
      // These are the session's business, or the broker's to set.
      case 'receipt':
      case 'message-id':
      case 'subscription':
      case 'redelivered':
      case 'JMSXUserID':
        return;
    }
    const optional = this.optionalHeaderOf(name, value);
    if (optional === null) (send.properties ??= []).push(name, value);
    else send.optional = { ...send.optional, ...optional };
  }

  private optionalHeaderOf(name: string, value: string): Partial<OptionalHeaders> | null {
    switch (name) {
      case 'correlation-id':
        return { correlationId: value };
      case 'type':
        return { type: value };
      case 'JMSXGroupID':
        return { groupId: value };
      case 'JMSXGroupSeq':
        return { groupSequence: integerOf(name, value, INT_MAX) };
      case 'reply-to': {
        const replyTo = this.names.parseReplyTo(value);
        return replyTo === null ? null : { replyTo };
      }
      default:
        return null;
    }
  }
}

/** Up to this many, comparing each header with each costs less than a set. */
const FEW_HEADERS = 12;

function withoutRepeats(headers: readonly Header[]): readonly Header[] {
  if (headers.length <= FEW_HEADERS && !hasRepeats(headers)) return headers;
  const seen = new Set<string>();
  return headers.filter(({ name }) => !seen.has(name) && seen.add(name));
}

function hasRepeats(headers: readonly Header[]): boolean {
  for (let later = 1; later < headers.length; later++) {
    for (let earlier = 0; earlier < later; earlier++) if (headers[earlier]?.name === headers[later]?.name) return true;
  }
  return false;
}

function mapOf(json: Buffer): Buffer {
  try {
    return mapFromJson(json);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    throw new RefusedError('illegal-state', `The body cannot be read as ${MAP_JSON}: ${error.message}`);
  }
}

function bodyTypeOf(value: string): 'utf8' | 'bytes' {
  const type = value.trim().toLowerCase();
  if (type !== 'text' && type !== 'bytes') throw badHeader('amq-msg-type', value, '"text" or "bytes"');
  return type === 'text' ? 'utf8' : 'bytes';
}
