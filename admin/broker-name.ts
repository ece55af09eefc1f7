import { z } from 'zod';
import { BROKER_HEADER } from '../model/admin/administration.js';
import { quote } from '../model/errors.js';
import type { App } from './app-type.js';
import { HttpError } from './errors.js';
import type { AdminHost } from './host.js';

/** In the query, since a release that does not know it then refuses a change. It would pass over a header. */
export const BROKER_PARAMETER = {
  broker: z.string().optional().describe('A `brokerName`. Any other broker refuses the request'),
};

export function takesBrokerParameter(url: string): boolean {
  return url.startsWith('/api/');
}

/** An address does not tell which broker has it. So each answer of the API names its own, and a request may name one. */
export function checkBrokerName(app: App, host: AdminHost): void {
  app.addHook('preValidation', async (request, reply) => {
    if (!takesBrokerParameter(request.routeOptions.url ?? '')) return;
    const { brokerName } = host.settings;
    void reply.header(BROKER_HEADER, encodeURIComponent(brokerName));
    const { broker = brokerName, ...query } = request.query as Record<string, string | string[]>;
    if (broker !== brokerName) {
      const reason = `This is the broker ${quote(brokerName)}, not ${quote(String(broker))}; nothing was done`;
      throw new HttpError(409, 'broker-mismatch', reason);
    }
    request.query = query;
  });
}
