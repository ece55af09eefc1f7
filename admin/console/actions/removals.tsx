import { isQueue } from '../../../model/destination.js';
import type { ConnectionView, DestinationView, JobView } from '../../../model/views.js';
import { counted, moment } from '../format.js';
import { ActionDialog, openDialog } from '../parts/dialog.js';
import { Quoted } from '../parts/values.js';
import { change, pathOf, queryString, segment } from '../state/api.js';
import { linkTo } from '../state/route.js';

export function askDeleteDestination({ destination, name, depth }: DestinationView): void {
  const noun = isQueue(destination) ? 'queue' : 'topic';
  async function run(): Promise<string> {
    await change('DELETE', pathOf(destination));
    location.hash = linkTo('destinations');
    return `Deleted the ${noun}.`;
  }
  openDialog(
    <ActionDialog title={`Delete this ${noun}?`} verb="Delete" isDestructive run={run}>
      <p>
        <Quoted text={name} /> goes with all that it holds, at present {counted(depth, 'message')}. This cannot be
        undone.
      </p>
    </ActionDialog>,
  );
}

export function askRemoveSubscription(clientId: string, name: string, backlog: number): void {
  async function run(): Promise<string> {
    await change('DELETE', `subscriptions${queryString({ clientId, name })}`);
    return 'Removed the subscription.';
  }
  openDialog(
    <ActionDialog title="Remove this durable subscription?" verb="Remove" isDestructive run={run}>
      <p>
        <Quoted text={name} /> of the client <Quoted text={clientId} /> goes with its backlog, at present{' '}
        {counted(backlog, 'message')}. This cannot be undone.
      </p>
    </ActionDialog>,
  );
}

export function askCloseConnection({ id, clientId, peer }: ConnectionView): void {
  async function run(): Promise<string> {
    await change('DELETE', `connections/${segment(id)}`);
    return 'Closed the connection.';
  }
  openDialog(
    <ActionDialog title="Close this connection?" verb="Disconnect" isDestructive run={run}>
      <p>
        The client <Quoted text={clientId} /> at {peer} is cut off, and may connect again. Its open transactions roll
        back, and the queues take back what it has not acknowledged.
      </p>
    </ActionDialog>,
  );
}

export function askDeleteJob({ id, dueAt }: JobView): void {
  async function run(): Promise<string> {
    await change('DELETE', `jobs/${segment(id)}`);
    return 'Deleted the job.';
  }
  openDialog(
    <ActionDialog title="Delete this job?" verb="Delete" isDestructive run={run}>
      <p>Its message, next due {moment(dueAt)}, will not be sent then or later. This cannot be undone.</p>
    </ActionDialog>,
  );
}
