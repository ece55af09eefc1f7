import { z } from 'zod';
import type { NewMessage } from '../../model/administration.js';
import type { Destination } from '../../model/destination.js';
import { DEFAULT_PRIORITY, MAX_PRIORITY, NO_HEADERS } from '../../model/envelope.js';
import { encodePrimitiveMap, type Primitive } from '../../model/primitives.js';
import type { App } from '../app.js';
import type { AdminHost } from '../host.js';
import { MAX_SEND_BYTES } from '../limits.js';
import { destinationFrom, IN_PATH, NAME, NO_QUERY, optionalDestinationFrom, PAGING } from './inputs.js';
import { DEAD_LETTERS, MESSAGES } from './views.js';

/** OpenWire gives a header or a property's name 65,535 bytes, and a character may take three. */
const HEADER = z.string().max(20_000);
const MAX_PROPERTIES = 1000;

const BROWSING = z.strictObject({
  selector: z.string().optional(),
  id: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe('A message id; may be repeated'),
  cause: z.string().optional().describe('As in a group of dead letters'),
  origin: NAME.optional(),
  ...PAGING,
});

const DRAFT = z
  .strictObject({
    text: z.string().optional().describe('The body of a text message'),
    base64: z.base64().optional().describe('The body of a bytes message'),
    properties: z
      .record(HEADER.min(1), z.union([z.string(), z.number(), z.boolean(), z.null()]))
      .refine((all) => Object.keys(all).length <= MAX_PROPERTIES, `There may be at most ${MAX_PROPERTIES}`)
      .default({})
      .describe('A whole number becomes an int, or else a long; any other a double'),
    persistent: z.boolean().default(true),
    priority: z.int().min(0).max(MAX_PRIORITY).default(DEFAULT_PRIORITY),
    timeToLive: z.int().min(0).default(0).describe('In milliseconds; 0 for ever'),
    correlationId: HEADER.optional(),
    type: HEADER.optional(),
    replyTo: NAME.optional(),
    groupId: HEADER.optional(),
  })
  .refine(({ text, base64 }) => text === undefined || base64 === undefined, 'Give text or base64, but not both');

export function messageRoutes(app: App, host: AdminHost): void {
  app.get(
    '/api/destinations/:destination/messages',
    {
      schema: {
        operationId: 'browse',
        summary: "A page of a queue's messages, in the order in which they would be served",
        params: IN_PATH,
        querystring: BROWSING,
        response: { 200: MESSAGES },
      },
    },
    ({ params, query: { selector, id, cause, origin, ...paging } }) => {
      const ids = typeof id === 'string' ? [id] : id;
      const filter = { selector, ids, cause, origin: optionalDestinationFrom(origin) };
      return host.broker().administration.messages(destinationFrom(params.destination), filter, paging);
    },
  );

  app.post(
    '/api/destinations/:destination/messages',
    {
      bodyLimit: MAX_SEND_BYTES,
      schema: {
        operationId: 'send',
        summary: 'Send a message. A persistent one is on disk before the answer',
        params: IN_PATH,
        querystring: NO_QUERY,
        body: DRAFT,
        response: { 200: z.object({ id: z.string() }) },
      },
    },
    async ({ params, body }) => ({
      id: await host.broker().administration.send(messageFrom(destinationFrom(params.destination), body)),
    }),
  );

  app.get(
    '/api/destinations/:destination/dead-letters',
    {
      schema: {
        operationId: 'groupDeadLetters',
        summary: "A queue's dead letters, by cause and origin",
        params: IN_PATH,
        response: { 200: DEAD_LETTERS },
      },
    },
    ({ params }) => host.broker().administration.deadLetterGroups(destinationFrom(params.destination)),
  );
}

function messageFrom(destination: Destination, draft: z.output<typeof DRAFT>): NewMessage {
  const { text = '', base64, persistent, priority, timeToLive } = draft;
  const { correlationId = null, type = null, groupId = null } = draft;
  const properties = new Map(Object.entries(draft.properties).map(([name, value]) => [name, primitiveOf(value)]));
  return {
    destination,
    persistent,
    priority,
    expiration: timeToLive === 0 ? 0 : Math.min(Date.now() + timeToLive, Number.MAX_SAFE_INTEGER),
    properties: properties.size === 0 ? null : encodePrimitiveMap(properties),
    bodyType: base64 === undefined ? 'utf8' : 'bytes',
    compressed: false,
    body: base64 === undefined ? Buffer.from(text) : Buffer.from(base64, 'base64'),
    headers: { ...NO_HEADERS, correlationId, type, groupId, replyTo: optionalDestinationFrom(draft.replyTo) ?? null },
  };
}

function primitiveOf(value: string | number | boolean | null): Primitive {
  if (value === null) return { type: 'null', value };
  if (typeof value === 'string') return { type: 'string', value };
  if (typeof value === 'boolean') return { type: 'boolean', value };
  if (!Number.isSafeInteger(value)) return { type: 'double', value };
  return value === (value | 0) ? { type: 'int', value } : { type: 'long', value: BigInt(value) };
}
