import type { Clock } from '../../model/support/clock.js';
import type { Envelope } from '../../model/message/envelope.js';
import type { Bounds } from '../../model/limits.js';
import type { Log } from '../../model/support/log.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Address } from './address.js';
import type {
  RequestKind,
  NoticeKind,
  AddressFor,
  NoticeBody,
  RequestBody,
  AskerMail,
  ReplyAddress,
  Reply,
  IncomingMail,
} from './mail.js';
import type { Pacer } from './pacer.js';
import type { Report } from './reports.js';

/** Gathers work while a batch of mail is handled, and does it once at the end. */
export interface Flushable {
  flush(): void;
}

/** An actor, as the shard that runs it sees it. */
export interface HostedActor {
  readonly address: Address;
  readonly awaitsReplies: boolean;
  /** The type of the actor's address has limited what is sent to it. */
  receive(mail: IncomingMail): void;
  takeReply(reply: Reply): void;
  report(): Report | null;
}

/**
 * What every actor may touch. Code that needs one of the shard's services asks for a type that extends this, such as
 * `RoutingContext`. One object for each shard implements them all, so that an actor needs a single field.
 */
export interface Context extends Clock {
  readonly settings: Settings;
  /** Differs for each run of the shards, and is part of every id that the broker makes up. */
  readonly brokerId: string;
  readonly shard: number;
  readonly shardCount: number;
  /** Where clients reach the broker, as `tcp://host:port` and the like. */
  readonly uris: readonly string[];
  readonly bounds: Bounds;
  readonly pacer: Pacer;
  readonly log: Log;

  /** Mail from one actor to another arrives in order. */
  send<K extends NoticeKind>(to: AddressFor<K>, mail: NoticeBody<K>): void;
  send<K extends RequestKind>(to: AddressFor<K>, mail: RequestBody<K> & ReplyAddress<AskerMail<K>>): void;
  send(to: Address, mail: Reply): void;
  flushLater(flushable: Flushable): void;
  /** An unused address on this shard. */
  newAddress<Accepted>(): Address<Accepted>;
  /** A number that no address and no other id in the broker has. */
  newId(): number;
  /** For a message that the broker makes. */
  newMessageId(): Pick<Envelope, 'producerId' | 'sequence'>;
  spawn(actor: HostedActor): void;
  /** From now on the actor gets only the replies that it awaits. After the last, it is gone and `then` is called. */
  retire(actor: HostedActor, then?: () => void): void;
}
