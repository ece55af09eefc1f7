import type { Destination } from '../destination/destination.js';

/** The payload of an advisory. It is plain data and may be stored with a message, so fields are only ever added. */
export type AdvisoryPayload =
  DestinationPayload | ConnectionPayload | ConsumerPayload | ProducerPayload | RemovalPayload | MessagePayload;

export interface DestinationPayload {
  readonly about: 'destination';
  readonly change: 'added' | 'removed';
  readonly destination: Destination;
  /** The owner of a temporary destination; empty for others. */
  readonly connectionId: string;
}

export interface ConnectionPayload {
  readonly about: 'connection';
  readonly id: string;
  readonly clientId: string;
  readonly userName: string | null;
  /** As `host:port`. */
  readonly peer: string;
}

export interface ConsumerPayload {
  readonly about: 'consumer';
  /** `<connection id>:<session>:<consumer>`. */
  readonly id: string;
  readonly clientId: string;
  readonly destinations: readonly Destination[];
  readonly selector: string | null;
  readonly prefetch: number;
  readonly maximumPendingMessageLimit: number;
  readonly durableName: string | null;
  readonly browser: boolean;
  readonly noLocal: boolean;
  readonly exclusive: boolean;
  readonly retroactive: boolean;
  readonly priority: number;
}

export interface ProducerPayload {
  readonly about: 'producer';
  /** `<connection id>:<session>:<producer>`. */
  readonly id: string;
  /** Empty for a producer that names a destination with each message. */
  readonly destinations: readonly Destination[];
  readonly windowSize: number;
}

export interface RemovalPayload {
  readonly about: 'removal';
  readonly of: 'connection' | 'consumer' | 'producer';
  readonly id: string;
}

export interface MessagePayload {
  readonly about: 'message';
  /** A packed envelope. */
  readonly packed: Buffer;
}
