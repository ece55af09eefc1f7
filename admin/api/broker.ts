import { z } from 'zod';
import type { App } from '../app-type.js';
import type { AdminHost } from '../host.js';
import { NO_CONTENT, NO_QUERY, CURSOR_PAGING } from './inputs.js';
import { JOBS, OVERVIEW, THREADS, USER } from './response-schemas.js';

const OK = { 200: z.object({ status: z.literal('ok') }) };

export function brokerRoutes(app: App, host: AdminHost): void {
  app.get(
    '/healthz',
    {
      config: { access: 'public' },
      schema: { operationId: 'checkHealth', summary: 'Whether the process is alive', security: [], response: OK },
    },
    () => ({ status: 'ok' as const }),
  );

  app.get(
    '/readyz',
    {
      config: { access: 'public' },
      schema: { operationId: 'checkReady', summary: 'Whether clients can connect', security: [], response: OK },
    },
    () => {
      host.broker();
      return { status: 'ok' as const };
    },
  );

  app.get(
    '/api/user',
    {
      schema: {
        operationId: 'getUser',
        summary: 'Who is asking, and whether they may change things',
        response: { 200: USER },
      },
    },
    ({ user }) => user ?? { userName: null, mayChange: true },
  );

  app.get(
    '/api/overview',
    { schema: { operationId: 'getOverview', summary: 'Usage and totals', response: { 200: OVERVIEW } } },
    () => host.broker().administration.overview(),
  );

  app.get(
    '/api/threads',
    { schema: { operationId: 'getThreads', summary: 'The threads and their stages', response: { 200: THREADS } } },
    () => host.broker().threads(),
  );

  app.get(
    '/api/jobs',
    {
      schema: {
        operationId: 'listJobs',
        summary: 'Scheduled messages, by due time',
        querystring: z.strictObject(CURSOR_PAGING),
        response: { 200: JOBS },
      },
    },
    ({ query }) => host.broker().administration.jobs(query),
  );

  app.delete(
    '/api/jobs/:handle',
    {
      schema: {
        operationId: 'deleteJob',
        summary: 'Remove a scheduled message',
        params: z.object({ handle: z.string().describe('Its handle, or an id that no other job has') }),
        querystring: NO_QUERY,
        response: { 204: NO_CONTENT },
      },
    },
    async ({ params }, reply) => {
      await host.broker().administration.deleteJob(params.handle);
      return reply.code(204).send(null);
    },
  );
}
