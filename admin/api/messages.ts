import { z } from 'zod';
import type { MessageFilter } from '../../model/admin/administration.js';
import { quote, RefusedError } from '../../model/errors.js';
import type { App } from '../app-type.js';
import type { AdminHost } from '../host.js';
import { MAX_SEND_BYTES } from '../limits.js';
import {
  disconnectSignalOf,
  destinationFrom,
  DESTINATION_PARAMS,
  DESTINATION_NAME,
  NO_CONTENT,
  NO_QUERY,
  optionalDestinationFrom,
  CURSOR_PAGING,
} from './inputs.js';
import { DEAD_LETTERS, MESSAGES } from './response-schemas.js';
import { SEND_REQUEST, messageFrom, parseSendRequest } from './send-request.js';

const REPEATABLE = z.union([z.string(), z.array(z.string())]).optional();

const FILTER = z.strictObject({
  selector: z.string().optional(),
  handle: REPEATABLE.describe('May be repeated'),
  id: REPEATABLE.describe('A message id; may be repeated'),
  cause: z.string().optional().describe('As in a group of dead letters'),
  origin: DESTINATION_NAME.optional(),
});

export function messageRoutes(app: App, host: AdminHost): void {
  app.get(
    '/api/destinations/:destination/messages',
    {
      schema: {
        operationId: 'browse',
        summary: "A page of a queue's messages, in the order in which they would be served",
        params: DESTINATION_PARAMS,
        querystring: FILTER.extend(CURSOR_PAGING),
        response: { 200: MESSAGES },
      },
    },
    ({ params, query }) =>
      host.broker().administration.messages(destinationFrom(params.destination), filterFrom(query), query),
  );

  app.get(
    '/api/destinations/:destination/count',
    {
      schema: {
        operationId: 'countMessages',
        summary: 'How many waiting messages a purge, a move or a retry would cover',
        params: DESTINATION_PARAMS,
        querystring: FILTER,
        response: {
          200: z.object({ count: z.number(), asOf: z.string().describe('Holds such work to these messages') }),
        },
      },
    },
    ({ params, query }, reply) =>
      host
        .broker()
        .administration.countMessages(
          destinationFrom(params.destination),
          filterFrom(query),
          disconnectSignalOf(reply),
        ),
  );

  app.delete(
    '/api/destinations/:destination/messages/:handle',
    {
      schema: {
        operationId: 'deleteMessage',
        summary: 'Delete one message',
        params: DESTINATION_PARAMS.extend({ handle: z.string() }),
        querystring: NO_QUERY,
        response: { 204: NO_CONTENT },
      },
    },
    async ({ params: { destination, handle } }, reply) => {
      const operation = { filter: { handles: [handle] }, signal: disconnectSignalOf(reply) };
      const { changed } = await host.broker().administration.purge(destinationFrom(destination), operation);
      if (changed === 0) throw new RefusedError('message-missing', `The message ${quote(handle)} no longer waits`);
      return reply.code(204).send(null);
    },
  );

  void app.register(async (scope: App) => sendRoute(scope, host));

  app.get(
    '/api/destinations/:destination/dead-letters',
    {
      schema: {
        operationId: 'groupDeadLetters',
        summary: "A queue's dead letters, by cause and origin",
        params: DESTINATION_PARAMS,
        response: { 200: DEAD_LETTERS },
      },
    },
    ({ params }) => host.broker().administration.deadLetterGroups(destinationFrom(params.destination)),
  );
}

function sendRoute(app: App, host: AdminHost): void {
  app.removeContentTypeParser('application/json');
  app.addContentTypeParser('application/json', { parseAs: 'string' }, async (_: unknown, body: string) =>
    parseSendRequest(body),
  );
  app.post(
    '/api/destinations/:destination/messages',
    {
      bodyLimit: MAX_SEND_BYTES,
      schema: {
        operationId: 'send',
        summary: 'Send a message. A persistent one is on disk before the answer',
        params: DESTINATION_PARAMS,
        querystring: NO_QUERY,
        body: SEND_REQUEST,
        response: {
          200: z.object({
            id: z.string(),
            hasRecipient: z.boolean().describe('False if there was no queue or subscriber to send it to'),
          }),
        },
      },
    },
    ({ params, body }) => host.broker().administration.send(messageFrom(destinationFrom(params.destination), body)),
  );
}

function filterFrom({ selector, handle, id, cause, origin }: z.output<typeof FILTER>): MessageFilter {
  const ids = typeof id === 'string' ? [id] : id;
  const handles = typeof handle === 'string' ? [handle] : handle;
  return { selector, ids, handles, cause, origin: optionalDestinationFrom(origin) };
}
