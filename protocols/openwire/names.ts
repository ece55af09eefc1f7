import {
  destinationOf,
  kindOf,
  nameOf,
  parseDestinations,
  type Destination,
  type DestinationKind,
} from '../../model/destination.js';
import type { Long } from '../../model/envelope.js';
import { RefusedError } from '../../model/errors.js';
import { mutf8Length } from '../../model/mutf8.js';
import { Memo } from '../memo.js';
import type { OpenWireDestination, ProducerId } from './codec/commands.js';
import { MAX_STRING_BYTES } from './codec/limits.js';

// Translates destinations and producer ids. The marshalling cache knows them by identity, so the results are reused.

type WireKind = OpenWireDestination['kind'];

const KINDS: Readonly<Record<WireKind, DestinationKind>> = {
  Queue: 'queue',
  Topic: 'topic',
  TempQueue: 'temp-queue',
  TempTopic: 'temp-topic',
};
const WIRE_KINDS: Readonly<Record<DestinationKind, WireKind>> = {
  queue: 'Queue',
  topic: 'Topic',
  'temp-queue': 'TempQueue',
  'temp-topic': 'TempTopic',
};

const parsers: Readonly<Record<WireKind, Memo<string, readonly Destination[]>>> = {
  Queue: new Memo((name) => parseDestinations('queue', name)),
  Topic: new Memo((name) => parseDestinations('topic', name)),
  TempQueue: new Memo((name) => parseDestinations('temp-queue', name)),
  TempTopic: new Memo((name) => parseDestinations('temp-topic', name)),
};

/** The parts of a destination that is to be used: at least one. */
export function destinationsOf(wire: OpenWireDestination | null): readonly Destination[] {
  if (wire === null) throw new RefusedError('destination-invalid', 'The command names no destination');
  return parsers[wire.kind].get(wire.name);
}

/** A destination that is only carried along, such as a reply address, stays as it was written. */
export function carriedDestinationOf(wire: OpenWireDestination | null): Destination | null {
  return wire && destinationOf(KINDS[wire.kind], checkLength('A destination name', wire.name));
}

const wireDestinations = new Memo((destination: Destination): OpenWireDestination => ({
  kind: WIRE_KINDS[kindOf(destination)],
  name: nameOf(destination),
}));

export function wireDestinationOf(destination: Destination | null): OpenWireDestination | null {
  return destination && wireDestinations.get(destination);
}

/** One for each stream of ids, as neighbours mostly name the same producer. */
export class ProducerNames {
  private lastId: ProducerId | null = null;
  private lastText = '';

  textOf(id: ProducerId): string {
    const last = this.lastId;
    if (last?.value !== id.value || last.sessionId !== id.sessionId || last.connectionId !== id.connectionId) {
      this.lastText = `${checkLength("A producer's connection id", id.connectionId)}:${id.sessionId}:${id.value}`;
      this.lastId = id;
    }
    return this.lastText;
  }
}

const wireProducerIds = new Memo((text: string): ProducerId => {
  const valueAt = text.lastIndexOf(':');
  const sessionAt = text.lastIndexOf(':', valueAt - 1);
  return {
    kind: 'ProducerId',
    connectionId: text.slice(0, sessionAt),
    value: longOf(text.slice(valueAt + 1)),
    sessionId: longOf(text.slice(sessionAt + 1, valueAt)),
  };
});

export function wireProducerIdOf(text: string): ProducerId {
  return wireProducerIds.get(text);
}

function longOf(digits: string): Long {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

/** Loose encoding carries longer strings than tight, and what comes in must be fit to go out to any client. */
export function checkLength<Text extends string | null>(what: string, text: Text): Text {
  if (text !== null && text.length * 3 > MAX_STRING_BYTES && mutf8Length(text) > MAX_STRING_BYTES) {
    throw new RefusedError('limit-reached', `${what} is over the limit of ${MAX_STRING_BYTES} bytes`);
  }
  return text;
}
