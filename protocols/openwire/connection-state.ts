import { quote, RefusedError } from '../../model/errors.js';
import { MAX_PRODUCERS_PER_CONNECTION, MAX_SESSIONS_PER_CONNECTION } from '../../model/limits.js';
import type { Long } from '../../model/message/envelope.js';
import type { ConsumerId, ProducerId, SessionId } from './codec/commands.js';
import type { OpenWireConsumer } from './openwire-consumer.js';

interface JmsSession {
  /** For each producer, whether it has a window, and so needs each asynchronous send acknowledged. */
  readonly producers: Map<Long, boolean>;
  readonly consumers: Map<Long, OpenWireConsumer>;
}

export interface SessionMembers {
  readonly consumers: OpenWireConsumer[];
  readonly producers: ProducerId[];
}

/** Every connection has this session implicitly, for its advisory consumer. */
const IMPLICIT_SESSION = -1;

/** The sessions, producers and consumers that one OpenWire client has declared. Declaring one again is harmless. */
export class OpenWireConnectionState {
  private readonly sessions = new Map<Long, JmsSession>([
    [IMPLICIT_SESSION, { producers: new Map(), consumers: new Map() }],
  ]);
  private producerCount = 0;

  constructor(readonly connectionId: string) {}

  checkOwner(connectionId: string): void {
    if (connectionId !== this.connectionId) {
      throw new RefusedError(
        'illegal-state',
        `The command names the connection ${quote(connectionId)}, which is not its own`,
      );
    }
  }

  addSession({ connectionId, value }: SessionId): void {
    this.checkOwner(connectionId);
    if (this.sessions.has(value)) return;
    if (this.sessions.size > MAX_SESSIONS_PER_CONNECTION) throw tooMany(MAX_SESSIONS_PER_CONNECTION, 'sessions');
    this.sessions.set(value, { producers: new Map(), consumers: new Map() });
  }

  removeSession({ connectionId, value: sessionId }: SessionId): SessionMembers {
    this.checkOwner(connectionId);
    const session = this.sessions.get(sessionId);
    if (session === undefined) return { consumers: [], producers: [] };
    this.sessions.delete(sessionId);
    this.producerCount -= session.producers.size;
    return {
      consumers: [...session.consumers.values()],
      producers: [...session.producers.keys()].map((value) => ({ kind: 'ProducerId', connectionId, sessionId, value })),
    };
  }

  addProducer(id: ProducerId, isWindowed: boolean): void {
    const { producers } = this.requireSession(id);
    if (producers.has(id.value)) return;
    if (this.producerCount >= MAX_PRODUCERS_PER_CONNECTION) throw tooMany(MAX_PRODUCERS_PER_CONNECTION, 'producers');
    producers.set(id.value, isWindowed);
    this.producerCount++;
  }

  removeProducer(id: ProducerId): void {
    if (this.sessionOf(id)?.producers.delete(id.value)) this.producerCount--;
  }

  isWindowed(id: ProducerId): boolean {
    return this.sessionOf(id)?.producers.get(id.value) === true;
  }

  addConsumer(consumer: OpenWireConsumer): void {
    this.requireSession(consumer.id).consumers.set(consumer.id.value, consumer);
  }

  consumer(id: ConsumerId | null): OpenWireConsumer | undefined {
    return id === null ? undefined : this.sessionOf(id)?.consumers.get(id.value);
  }

  removeConsumer(consumer: OpenWireConsumer): void {
    if (this.consumer(consumer.id) === consumer) this.sessionOf(consumer.id)?.consumers.delete(consumer.id.value);
  }

  private sessionOf({ connectionId, sessionId }: ProducerId | ConsumerId): JmsSession | undefined {
    this.checkOwner(connectionId);
    return this.sessions.get(sessionId);
  }

  private requireSession(id: ProducerId | ConsumerId): JmsSession {
    const session = this.sessionOf(id);
    if (session === undefined)
      throw new RefusedError('illegal-state', `The session ${id.sessionId} has not been opened`);
    return session;
  }
}

function tooMany(limit: number, what: string): RefusedError {
  return new RefusedError('limit-reached', `A connection may have at most ${limit} ${what}`);
}
