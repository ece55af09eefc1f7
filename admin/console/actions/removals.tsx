import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Listed } from '../../../model/administration.js';
import { isQueue, nameOf, type Destination } from '../../../model/destination.js';
import type { ConnectionView, DestinationView, JobView, SubscriptionView } from '../../../model/views.js';
import { counted, moment } from '../format.js';
import { ActionDialog, openDialog, type Attempt } from '../parts/dialog.js';
import { Problem } from '../parts/layout.js';
import { Quoted } from '../parts/values.js';
import { ApiError, change, pathOf, read, segment, type Listing, type Query } from '../state/api.js';
import { useCount } from '../state/count.js';
import type { Load } from '../state/poll.js';
import { linkTo } from '../state/route.js';

export function askDeleteDestination(destination: Destination): void {
  const noun = isQueue(destination) ? 'queue' : 'topic';
  async function remove(terms: Query): Promise<string> {
    await change('DELETE', pathOf(destination), terms);
    location.hash = linkTo('destinations');
    return `Deleted the ${noun}.`;
  }
  openDialog(
    <RemovalDialog
      title={`Delete this ${noun}?`}
      verb="Delete"
      countMessages={async (signal) => (await read<DestinationView>(pathOf(destination), {}, signal)).depth}
      remove={remove}
    >
      <Quoted text={nameOf(destination)} />
    </RemovalDialog>,
  );
}

export function askRemoveSubscription(clientId: string, name: string): void {
  async function countMessages(signal: AbortSignal): Promise<number> {
    const [subscription] = (await read<Listing<SubscriptionView>>('subscriptions', { clientId, name }, signal)).items;
    if (subscription === undefined) throw new Error('The subscription no longer exists.');
    return subscription.matched;
  }
  async function remove(terms: Query): Promise<string> {
    await change('DELETE', 'subscriptions', { clientId, name, ...terms });
    return 'Removed the subscription.';
  }
  openDialog(
    <RemovalDialog
      title="Remove this durable subscription?"
      verb="Remove"
      countMessages={countMessages}
      remove={remove}
    >
      <Quoted text={name} /> of the client <Quoted text={clientId} />
    </RemovalDialog>,
  );
}

interface RemovalProps {
  title: string;
  verb: string;
  countMessages: Load<number>;
  remove: (terms: Query) => Promise<string>;
  /** What is to go. */
  children: ComponentChildren;
}

/** For what takes messages with it. The broker refuses if it has more by then than the dialog says. */
function RemovalDialog({ title, verb, countMessages, remove, children }: RemovalProps): VNode {
  const { data: total, error, again } = useCount(countMessages);
  const [isGrowing, setGrowing] = useState(false);

  async function run({ field, broker }: Attempt): Promise<string> {
    try {
      return await remove({ broker, maxMessages: field('unbounded') === '' ? total : undefined });
    } catch (refusal) {
      if (refusal instanceof ApiError && refusal.code === 'count-outdated') setGrowing(true);
      again();
      throw refusal;
    }
  }

  return (
    <ActionDialog title={title} verb={verb} isDestructive isDisabled={total === undefined} run={run}>
      <p>
        {children} goes with{' '}
        {total === undefined ? 'all that it holds' : <b>the {counted(total, 'message')} that it holds</b>}. This cannot
        be undone.
      </p>
      {isGrowing && (
        <label class="tick">
          <input name="unbounded" type="checkbox" /> Also delete whatever else arrives
        </label>
      )}
      {error && <Problem>{error.message}</Problem>}
    </ActionDialog>
  );
}

export function askCloseConnection({ id, clientId, peer }: ConnectionView): void {
  async function run({ broker }: Attempt): Promise<string> {
    await change('DELETE', `connections/${segment(id)}`, { broker });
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

export function askDeleteJob({ handle, destinations, dueAt }: Listed<JobView>): void {
  async function run({ broker }: Attempt): Promise<string> {
    await change('DELETE', `jobs/${segment(handle)}`, { broker });
    return 'Deleted the job.';
  }
  openDialog(
    <ActionDialog title="Delete this job?" verb="Delete" isDestructive run={run}>
      <p>
        Its message to <Quoted text={destinations.join(', ')} />, next due {moment(dueAt)}, will not be sent then or
        later. This cannot be undone.
      </p>
    </ActionDialog>,
  );
}
