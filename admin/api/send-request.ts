// The body of a send request: its schema, a parser that keeps longs exact, and its conversion to a message.
import { z } from 'zod';
import type { NewMessage } from '../../model/admin/administration.js';
import type { Destination } from '../../model/destination/destination.js';
import { messageOf, quote } from '../../model/errors.js';
import { DEFAULT_PRIORITY, MAX_PRIORITY, NO_HEADERS } from '../../model/message/envelope.js';
import { encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { HttpError } from '../errors.js';
import { DESTINATION_NAME, optionalDestinationFrom } from './inputs.js';

/** OpenWire gives a header or a property's name 65,535 bytes, and a character may take three. */
const HEADER = z.string().max(20_000);
const MAX_PROPERTIES = 1000;
/** A long has at most 19 digits. */
const WHOLE_NUMBER = /^-?\d{1,19}$/;

const VALUE = z.union([z.string(), z.number(), z.bigint(), z.boolean(), z.null()]);

/** Properties are parsed into a Map, because a record would lose a property named `__proto__`. */
const PROPERTIES = z
  .preprocess(
    (given) => (isObject(given) ? new Map(Object.entries(given)) : given),
    z.map(HEADER.min(1), VALUE, 'must be an object').max(MAX_PROPERTIES, `There may be at most ${MAX_PROPERTIES}`),
  )
  .meta({
    type: 'object',
    additionalProperties: { type: ['string', 'number', 'boolean', 'null'] },
    description: 'A whole number becomes an int, or else a long with all its digits; any other a double',
  });

export const SEND_REQUEST = z
  .strictObject({
    text: z.string().optional().describe('The body of a text message'),
    base64: z.base64().optional().describe('The body of a bytes message'),
    properties: PROPERTIES.optional(),
    persistent: z.boolean().default(true),
    priority: z.int().min(0).max(MAX_PRIORITY).default(DEFAULT_PRIORITY),
    timeToLive: z.int().min(0).default(0).describe('In milliseconds; 0 for ever'),
    correlationId: HEADER.optional(),
    type: HEADER.optional(),
    replyTo: DESTINATION_NAME.optional(),
    groupId: HEADER.optional(),
  })
  .refine(({ text, base64 }) => text === undefined || base64 === undefined, 'Give text or base64, but not both');

/** Works like `JSON.parse`, but returns a bigint for a property that only a long holds exactly. */
export function parseSendRequest(body: string): unknown {
  const json = body.trim();
  const request = parseJson(json);
  if (!isObject(request) || !isObject(request.properties)) return request;
  const entries = Object.entries(request.properties);
  if (!entries.some(([, value]) => mayBeRounded(value))) return request;
  // The cast is safe, because quoting the numbers does not change the document's shape.
  const literals = (JSON.parse(withNumbersQuoted(json)) as { properties: Record<string, unknown> }).properties;
  const exact = entries.map(([name, value]): [string, unknown] => [
    name,
    mayBeRounded(value) ? exactValueOf(name, String(literals[name])) : value,
  ]);
  return { ...request, properties: Object.fromEntries(exact) };
}

export function messageFrom(destination: Destination, request: z.output<typeof SEND_REQUEST>): NewMessage {
  const { text = '', base64, persistent, priority, timeToLive } = request;
  const { correlationId = null, type = null, groupId = null } = request;
  const properties = new Map([...(request.properties ?? [])].map(([name, value]) => [name, primitiveOf(value)]));
  return {
    destination,
    persistent,
    priority,
    expiration: timeToLive === 0 ? 0 : Math.min(Date.now() + timeToLive, Number.MAX_SAFE_INTEGER),
    properties: properties.size === 0 ? null : encodePrimitiveMap(properties),
    bodyType: base64 === undefined ? 'utf8' : 'bytes',
    compressed: false,
    body: base64 === undefined ? Buffer.from(text) : Buffer.from(base64, 'base64'),
    headers: { ...NO_HEADERS, correlationId, type, groupId, replyTo: optionalDestinationFrom(request.replyTo) ?? null },
  };
}

function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new HttpError(400, 'request-invalid', `The body is not valid JSON: ${messageOf(error)}`);
  }
}

/** Node 20's `JSON.parse` does not show a reviver the digits. `json` has to be valid. */
function withNumbersQuoted(json: string): string {
  let isInText = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') isInText = !isInText;
    return isInText || token === '"' ? token : `"${token}"`;
  });
}

function exactValueOf(name: string, literal: string): bigint | number {
  if (WHOLE_NUMBER.test(literal) && BigInt.asIntN(64, BigInt(literal)) === BigInt(literal)) return BigInt(literal);
  const double = Number(literal);
  // JavaScript writes a double below 10^21 with neither a point nor an exponent.
  if (/[.eE]/.test(literal) || String(double) === literal) return double;
  const advice = 'send it as text or, for a double, with an exponent';
  throw new HttpError(400, 'request-invalid', `The property ${quote(name)} is too large for a long; ${advice}`);
}

function mayBeRounded(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function primitiveOf(value: z.output<typeof VALUE>): Primitive {
  if (value === null) return { type: 'null', value };
  if (typeof value === 'string') return { type: 'string', value };
  if (typeof value === 'boolean') return { type: 'boolean', value };
  if (typeof value === 'bigint') return { type: 'long', value };
  if (!Number.isSafeInteger(value)) return { type: 'double', value };
  return value === (value | 0) ? { type: 'int', value } : { type: 'long', value: BigInt(value) };
}
