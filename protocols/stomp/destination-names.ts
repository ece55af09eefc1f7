import {
  destinationOf,
  isTemporary,
  kindOf,
  MAX_COMPOSITE_PARTS,
  nameOf,
  parseDestinations,
  type Destination,
  type DestinationKind,
} from '../../model/destination/destination.js';
import { RefusedError } from '../../model/errors.js';
import { Memo } from '../memo.js';

/** The prefixes that clients see. Only the owner of a temporary destination sees a private prefix instead. */
const PUBLIC_PREFIXES: Readonly<Record<DestinationKind, string>> = {
  queue: '/queue/',
  topic: '/topic/',
  'temp-queue': '/remote-temp-queue/',
  'temp-topic': '/remote-temp-topic/',
};
const PRIVATE_PREFIXES = { 'temp-queue': '/temp-queue/', 'temp-topic': '/temp-topic/' } as const;

/** Translates between one connection's STOMP names and the broker's destinations. */
export class DestinationNames {
  private readonly temporaries = new Map<string, Destination>();
  private readonly privateNames = new Map<Destination, string>();
  private readonly parsed = new Memo((text: string) => this.parseUncached(text));
  private lastTemporary = 0;

  /** `create` is called when a temporary destination is first mentioned, and calls `undo` if it could not be made. */
  constructor(
    private readonly connectionId: string,
    private readonly create: (temporary: Destination, undo: () => void) => void,
  ) {}

  /** Returns at least one destination. Throws a RefusedError for an invalid name. */
  parse(text: string): readonly Destination[] {
    return this.parsed.get(text);
  }

  /** Null if the text has no known prefix. */
  parseReplyTo(text: string): Destination | null {
    const prefixes = [...Object.values(PUBLIC_PREFIXES), ...Object.values(PRIVATE_PREFIXES)];
    if (!prefixes.some((prefix) => text.trimStart().startsWith(prefix))) return null;
    return this.parse(text)[0] ?? null;
  }

  format(destination: Destination): string {
    const own = isTemporary(destination) ? this.privateNames.get(destination) : undefined;
    return own ?? PUBLIC_PREFIXES[kindOf(destination)] + nameOf(destination);
  }

  private parseUncached(text: string): Destination[] {
    const isOneName = text.trimStart().startsWith('/remote-temp-');
    const parts = (isOneName ? [text] : text.split(',')).map((part) => part.trim()).filter((part) => part !== '');
    if (parts.length > MAX_COMPOSITE_PARTS) {
      throw new RefusedError('limit-reached', `A composite destination may have at most ${MAX_COMPOSITE_PARTS} parts`);
    }
    if (parts.length === 0) throw new RefusedError('destination-invalid', 'The destination has no name');
    // A part without a prefix is of the first part's kind.
    const defaultKind = parts[0]?.startsWith(PUBLIC_PREFIXES.topic) ? 'topic' : 'queue';
    return [...new Set(parts.flatMap((part) => this.parsePart(part, defaultKind)))];
  }

  private parsePart(part: string, defaultKind: DestinationKind): Destination[] {
    for (const kind of ['queue', 'topic', 'temp-queue', 'temp-topic'] as const) {
      if (part.startsWith(PUBLIC_PREFIXES[kind]))
        return parseDestinations(kind, part.slice(PUBLIC_PREFIXES[kind].length));
    }
    for (const kind of ['temp-queue', 'temp-topic'] as const) {
      if (part.startsWith(PRIVATE_PREFIXES[kind])) return [this.temporaries.get(part) ?? this.newTemporary(kind, part)];
    }
    return parseDestinations(defaultKind, part);
  }

  private newTemporary(kind: DestinationKind, privateName: string): Destination {
    const temporary = destinationOf(kind, `${this.connectionId}:${++this.lastTemporary}`);
    this.temporaries.set(privateName, temporary);
    this.privateNames.set(temporary, privateName);
    this.create(temporary, () => {
      this.temporaries.delete(privateName);
      this.privateNames.delete(temporary);
      this.parsed.clear();
    });
    return temporary;
  }
}
