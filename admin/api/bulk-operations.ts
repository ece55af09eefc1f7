import { PassThrough } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import type { BulkOperation, BulkOperationResult } from '../../model/admin/administration.js';
import type { App } from '../app-type.js';
import { httpErrorOf } from '../errors.js';
import type { AdminHost } from '../host.js';
import {
  disconnectSignalOf,
  destinationFrom,
  DESTINATION_PARAMS,
  DESTINATION_NAME,
  NO_QUERY,
  optionalDestinationFrom,
} from './inputs.js';
import { BULK_OPERATION_RESULT } from './response-schemas.js';

const NDJSON = 'application/x-ndjson';

const SCOPE = z.strictObject({
  // An empty variable in a script must not turn "these messages" into "all".
  selector: z.string().regex(/\S/, 'must not be empty; leave it out to cover all messages').optional(),
  handles: z.array(z.string()).optional(),
  ids: z.array(z.string()).optional().describe('Message ids. One that several messages have is refused'),
  cause: z.string().optional().describe('As in a group of dead letters'),
  origin: DESTINATION_NAME.optional(),
  limit: z.int().min(1).optional().describe('Stop after changing this many'),
  asOf: z.string().optional().describe('From a count of the queue. What has arrived since is left alone'),
});

const FORWARDING = SCOPE.extend({
  nonDurable: z
    .boolean()
    .optional()
    .describe('Let messages go to connected subscribers and temporary queues, which may lose them'),
});

const COMMON_SCHEMA = {
  description:
    'It covers the waiting messages that pass all the tests given, and stops if the caller goes away. With ' +
    `\`Accept: ${NDJSON}\` the answer is lines of \`{"progress":…}\`, and last \`{"result":…}\` or \`{"error":…}\`.`,
  params: DESTINATION_PARAMS,
  querystring: NO_QUERY,
  response: { 200: BULK_OPERATION_RESULT },
};

export function bulkOperationRoutes(app: App, host: AdminHost): void {
  app.post(
    '/api/destinations/:destination/purge',
    { schema: { ...COMMON_SCHEMA, operationId: 'purge', summary: 'Delete messages', body: SCOPE.nullish() } },
    ({ params, body }, reply) =>
      run(body ?? {}, reply, (operation) =>
        host.broker().administration.purge(destinationFrom(params.destination), operation),
      ),
  );

  app.post(
    '/api/destinations/:destination/move',
    {
      schema: {
        ...COMMON_SCHEMA,
        operationId: 'move',
        summary: 'Move messages',
        body: FORWARDING.extend({ to: DESTINATION_NAME }),
      },
    },
    ({ params, body: { to, ...scope } }, reply) =>
      run(scope, reply, (operation) =>
        host.broker().administration.move(destinationFrom(params.destination), destinationFrom(to), operation),
      ),
  );

  app.post(
    '/api/destinations/:destination/retry',
    {
      schema: { ...COMMON_SCHEMA, operationId: 'retry', summary: 'Send dead letters back', body: FORWARDING.nullish() },
    },
    ({ params, body }, reply) =>
      run(body ?? {}, reply, (operation) =>
        host.broker().administration.retry(destinationFrom(params.destination), operation),
      ),
  );
}

/** Streaming starts at the first update, so an operation that is refused at once still gets its error status. */
async function run(
  { limit, asOf, nonDurable, origin, ...criteria }: z.output<typeof FORWARDING>,
  reply: FastifyReply,
  execute: (operation: BulkOperation) => Promise<BulkOperationResult>,
): Promise<void> {
  const operation = {
    filter: { ...criteria, origin: optionalDestinationFrom(origin) },
    limit,
    asOf,
    nonDurable,
    signal: disconnectSignalOf(reply),
  };
  if (!reply.request.headers.accept?.includes(NDJSON)) return reply.send(await execute(operation));

  const lines = new PassThrough();
  let hasBegun = false;
  const writeUpdate = (update: object): void => {
    if (!hasBegun) void reply.type(NDJSON).send(lines);
    hasBegun = true;
    lines.write(`${JSON.stringify(update)}\n`);
  };
  const onProgress = (progress: BulkOperationResult): void => {
    if (!lines.writableNeedDrain) writeUpdate({ progress });
  };
  try {
    writeUpdate({ result: await execute({ ...operation, onProgress }) });
  } catch (error) {
    if (!hasBegun) throw error;
    writeUpdate(httpErrorOf(error).body);
  }
  lines.end();
  return reply;
}
