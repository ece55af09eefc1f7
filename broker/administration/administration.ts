import type { Administration } from '../../model/admin/administration.js';
import { isTemporary, type Destination } from '../../model/destination/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import { Message } from '../../model/message/message.js';
import { isPattern } from '../../model/destination/wildcard.js';
import { countDeadLetters, readJobs, readMessages } from './browsing.js';
import { move, purge, retry } from './bulk-operations.js';
import { listConnections, listProducers, listSubscriptions } from './clients.js';
import { countMessages } from './counting.js';
import { diagnose } from './diagnosis/diagnose.js';
import { describeDestination, listDestinations, overview } from './statistics.js';
import { deleteDestination, deleteSubscription } from './deletions.js';
import type { AdminContext } from './admin-context.js';
import { REGISTRY } from '../../actors/registry/registry-mail.js';
import { SCHEDULER } from '../../actors/scheduler/scheduler-mail.js';
import { shardAgentOf } from '../../actors/shard-agent-mail.js';

/** It runs on the caller's thread, and asks the actors for bare facts, so that an operator costs the shards little. */
export function createAdministration(site: AdminContext): Administration {
  const { channel: line } = site;
  return {
    overview: () => overview(site),
    destinations: () => listDestinations(site, line(), null),
    destination: (destination) => describeDestination(site, line(), destination),
    diagnose: (destination) => diagnose(site, destination),
    subscriptions: (destination) => listSubscriptions(line(), destination ?? null),
    producers: (destination) => listProducers(line(), destination ?? null),
    connections: () => listConnections(line()),
    jobs: (paging) => readJobs(line(), paging),
    messages: (queue, filter, paging) => readMessages(line(), queue, filter, paging),
    countMessages: (queue, filter, signal) => countMessages(line(), queue, filter, signal),
    deadLetterGroups: (queue) => countDeadLetters(line(), queue),

    async send(message) {
      requireName(message.destination);
      const { packed } = Message.of({ ...message, producerId: '', sequence: 0, timestamp: 0, brokerInTime: 0 });
      return line().ask(shardAgentOf(0), { kind: 'submit', packed });
    },
    purge: (queue, bulkOperation) => purge(line(), queue, bulkOperation),
    async move(queue, to, bulkOperation) {
      requireName(to);
      return move(line(), queue, to, bulkOperation);
    },
    retry: (queue, bulkOperation) => retry(line(), queue, bulkOperation),
    async createDestination(destination) {
      requireName(destination);
      if (isTemporary(destination)) {
        throw new RefusedError('destination-invalid', 'Only a connection can make a temporary destination');
      }
      await line().ask(REGISTRY, { kind: 'create', destination });
    },
    deleteDestination: (destination, maxMessages) => deleteDestination(site, destination, maxMessages),
    deleteSubscription: (clientId, name, maxMessages) => deleteSubscription(line(), clientId, name, maxMessages),
    async deleteJob(name) {
      await line().ask(SCHEDULER, { kind: 'deleteJob', name });
    },
    async closeConnection(connectionId) {
      const reason = 'An operator has closed the connection';
      return (await line().askEveryShard({ kind: 'disconnect', connectionId, reason })).includes(true);
    },
  };
}

function requireName(destination: Destination): void {
  if (isPattern(destination)) {
    throw new RefusedError('destination-invalid', `${quote(destination)} is a wildcard pattern, not one destination`);
  }
}
