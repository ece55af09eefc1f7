import { z } from 'zod';
import type { App } from '../app.js';
import type { AdminHost } from '../host.js';
import { MAX_SEND_BYTES } from '../limits.js';
import { destinationFrom, IN_PATH, NAME, NO_QUERY, optionalDestinationFrom, PAGING } from './inputs.js';
import { DRAFT, messageFrom, parseDraft } from './message-draft.js';
import { DEAD_LETTERS, MESSAGES } from './views.js';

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

  void app.register(async (scope: App) => sendRoute(scope, host));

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

function sendRoute(app: App, host: AdminHost): void {
  app.removeContentTypeParser('application/json');
  app.addContentTypeParser('application/json', { parseAs: 'string' }, async (_: unknown, body: string) =>
    parseDraft(body),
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
}
