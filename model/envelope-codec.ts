import type { Destination } from './destination.js';
import {
  BODY_TYPES,
  NO_HEADERS,
  type BlobReference,
  type Envelope,
  type Long,
  type OptionalHeaders,
  type RawProperties,
} from './envelope.js';
import { pack, unpack } from './msgpack.js';
import type { Subject } from './subject.js';

/** The envelope as it crosses rings and lies in the store. New fields go at the end of either array. */
type PackedEnvelope = [
  version: number,
  flags: number,
  priority: number,
  size: number,
  bodyType: number,
  destination: Destination,
  producerId: string,
  sequence: Long,
  timestamp: Long,
  expiration: Long,
  brokerInTime: number,
  properties: RawProperties,
  body: Uint8Array | null,
  headers: PackedHeaders | null,
];

type PackedHeaders = [
  correlationId: string | null,
  type: string | null,
  replyTo: Destination | null,
  groupId: string | null,
  groupSequence: number,
  userId: string | null,
  originalDestination: Destination | null,
  foreignId: string | null,
  blob: BlobReference | null,
  subject: Subject | null,
  earlierDeliveries: number,
];

const VERSION = 1;

export const PERSISTENT = 1;
export const EXPIRES = 2;
export const GROUPED = 4;
const COMPRESSED = 8;

// The array's header and its first three values take one byte each, so routing reads them without unpacking.
const FLAGS_OFFSET = 2;
const PRIORITY_OFFSET = 3;
const SIZE_OFFSET = 4;
const MSGPACK_UINT16 = 0xcd;

export function flagsOf(envelope: Envelope): number {
  return (
    (envelope.persistent ? PERSISTENT : 0) |
    (envelope.expiration > 0 ? EXPIRES : 0) |
    (envelope.headers.groupId === null ? 0 : GROUPED) |
    (envelope.compressed ? COMPRESSED : 0)
  );
}

export function peekFlags(packed: Buffer): number {
  return packed.readUInt8(FLAGS_OFFSET);
}

export function peekPriority(packed: Buffer): number {
  return packed.readUInt8(PRIORITY_OFFSET);
}

/** A size is at least 1024, so msgpack gives it 16 or 32 bits. */
export function peekSize(packed: Buffer): number {
  const isShort = packed[SIZE_OFFSET] === MSGPACK_UINT16;
  return isShort ? packed.readUInt16BE(SIZE_OFFSET + 1) : packed.readUInt32BE(SIZE_OFFSET + 1);
}

/** The result is a slice of a block that msgpackr shares among its results. */
export function packEnvelope(envelope: Envelope, size: number): Buffer {
  const fields: PackedEnvelope = [
    VERSION,
    flagsOf(envelope),
    envelope.priority,
    size,
    BODY_TYPES.indexOf(envelope.bodyType),
    envelope.destination,
    envelope.producerId,
    envelope.sequence,
    envelope.timestamp,
    envelope.expiration,
    envelope.brokerInTime,
    envelope.properties,
    envelope.body,
    envelope.headers === NO_HEADERS ? null : packHeaders(envelope.headers),
  ];
  return pack(fields);
}

/** The properties and the body are views of `packed`. */
export function unpackEnvelope(packed: Buffer): Envelope {
  const fields = unpack<PackedEnvelope>(packed);
  // Indexed, because destructuring an array goes through its iterator.
  return {
    destination: fields[5],
    producerId: fields[6],
    sequence: fields[7],
    persistent: (fields[1] & PERSISTENT) !== 0,
    priority: fields[2],
    timestamp: fields[8],
    expiration: fields[9],
    brokerInTime: fields[10],
    properties: fields[11],
    bodyType: BODY_TYPES[fields[4]] ?? 'none',
    compressed: (fields[1] & COMPRESSED) !== 0,
    body: fields[12],
    headers: fields[13] === null ? NO_HEADERS : unpackHeaders(fields[13]),
  };
}

function packHeaders(headers: OptionalHeaders): PackedHeaders {
  return [
    headers.correlationId,
    headers.type,
    headers.replyTo,
    headers.groupId,
    headers.groupSequence,
    headers.userId,
    headers.originalDestination,
    headers.foreignId,
    headers.blob,
    headers.subject,
    headers.earlierDeliveries,
  ];
}

function unpackHeaders(fields: PackedHeaders): OptionalHeaders {
  return {
    correlationId: fields[0],
    type: fields[1],
    replyTo: fields[2],
    groupId: fields[3],
    groupSequence: fields[4],
    userId: fields[5],
    originalDestination: fields[6],
    foreignId: fields[7],
    blob: fields[8],
    subject: fields[9],
    earlierDeliveries: fields[10],
  };
}
