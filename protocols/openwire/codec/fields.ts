import type { Long } from '../../../model/message/envelope.js';
import type {
  ArrayOf,
  BrokerId,
  BrokerInfo,
  ConnectionId,
  ConsumerId,
  ConsumerInfo,
  DataStructure,
  MessageAck,
  MessageId,
  NetworkBridgeFilter,
  OpenWireDestination,
  OpenWireMessage,
  ProducerId,
  RemovableId,
  SessionId,
  Throwable,
  TransactionId,
} from './commands.js';

/**
 * OpenWire's field encodings in both directions, so that a type's layout is stated once: as a function that makes one
 * call for each field, in wire order. A reader is given no values and returns the decoded ones. A writer encodes the
 * given values, and its results are ignored.
 */
export interface FieldCodec {
  readonly version: number;
  bool(value?: boolean): boolean;
  byte(value?: number): number;
  int(value?: number): number;
  long(value?: Long): Long;
  string(value?: string | null): string | null;
  /** A reader returns a view of the frame. */
  bytes(value?: Uint8Array | null): Buffer | null;
  /** The same on the wire as `bytes`, but read as a copy: for values that outlive their frame in the cache. */
  copiedBytes(value?: Uint8Array | null): Buffer | null;
  magic(value?: Buffer): Buffer;
  object<Type extends DataStructure>(accepted: TypeCodeRange<Type>, value?: Type | null): Type | null;
  cached<Type extends DataStructure>(accepted: TypeCodeRange<Type>, value?: Type | null): Type | null;
  array<Type extends DataStructure>(accepted: TypeCodeRange<Type>, value?: ArrayOf<Type>): ArrayOf<Type>;
  throwable(value?: Throwable | null): Throwable | null;
}

export const MAGIC_BYTES = 8;
export const SIZE_BYTES = 4;
/** The type code of a frame with nothing in it. */
export const NULL_COMMAND = 0;
/** The cache slot that means "do not store". */
export const NO_SLOT = -1;

/** A bit block's size below 64 is a single byte. A larger size follows one of these two prefixes. */
export const BIT_BLOCK_SIZE_IN_BYTE = 0xc0;
export const BIT_BLOCK_SIZE_IN_SHORT = 0x80;

/** The types that a field accepts, which always have consecutive type codes. */
export interface TypeCodeRange<Type extends DataStructure> {
  readonly description: string;
  readonly firstCode: number;
  readonly lastCode: number;
  /** Only for the compiler; never set. */
  readonly type?: Type;
}

function codes<Type extends DataStructure>(
  description: string,
  firstCode: number,
  lastCode = firstCode,
): TypeCodeRange<Type> {
  return { description, firstCode, lastCode };
}

export const ANY_TYPE = codes<DataStructure>('an object', 1, 124);
export const BROKER_INFO = codes<BrokerInfo>('a BrokerInfo', 2);
export const CONSUMER_INFO = codes<ConsumerInfo>('a ConsumerInfo', 5);
export const MESSAGE_ACK = codes<MessageAck>('a MessageAck', 22);
export const MESSAGE = codes<OpenWireMessage>('a message', 23, 29);
export const BRIDGE_FILTER = codes<NetworkBridgeFilter>('a NetworkBridgeFilter', 91);
export const DESTINATION = codes<OpenWireDestination>('a destination', 100, 103);
export const MESSAGE_ID = codes<MessageId>('a MessageId', 110);
export const TRANSACTION_ID = codes<TransactionId>('a transaction id', 111, 112);
export const REMOVABLE_ID = codes<RemovableId>('the id of a connection, session, consumer or producer', 120, 123);
export const CONNECTION_ID = codes<ConnectionId>('a ConnectionId', 120);
export const SESSION_ID = codes<SessionId>('a SessionId', 121);
export const CONSUMER_ID = codes<ConsumerId>('a ConsumerId', 122);
export const PRODUCER_ID = codes<ProducerId>('a ProducerId', 123);
export const BROKER_ID = codes<BrokerId>('a BrokerId', 124);
