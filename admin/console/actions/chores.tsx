import type { VNode } from 'preact';
import type { MessageFilter } from '../../../model/administration.js';
import { nameOf, type Destination } from '../../../model/destination.js';
import { count, counted } from '../format.js';
import { Button, Field } from '../parts/controls.js';
import { ActionDialog, openDialog, type Attempt } from '../parts/dialog.js';
import { Facts } from '../parts/layout.js';
import { Quoted } from '../parts/values.js';
import { runChore, type ChoreName } from '../state/api.js';

const WORDING = {
  purge: { verb: 'Delete', done: 'Deleted', effect: 'This cannot be undone.' },
  move: { verb: 'Move', done: 'Moved', effect: 'Each keeps its id, headers and body.' },
  retry: { verb: 'Retry', done: 'Retried', effect: 'Each goes back to where it came from, to be delivered again.' },
};

interface Scope {
  queue: Destination;
  filter: MessageFilter;
}

export function askChore(name: ChoreName, scope: Scope): void {
  openDialog(<ChoreDialog name={name} {...scope} />);
}

export function ChoreButtons({
  canRetry,
  isDisabled,
  ...scope
}: Scope & { canRetry: boolean; isDisabled?: boolean }): VNode {
  const { ids, selector } = scope.filter;
  const extent = ids ? '' : selector ? ' matching' : ' all';
  return (
    <>
      {canRetry && (
        <Button icon="retry" look="primary" isDisabled={isDisabled} onClick={() => askChore('retry', scope)}>
          Retry{extent}
        </Button>
      )}
      <Button icon="move" isDisabled={isDisabled} onClick={() => askChore('move', scope)}>
        Move{extent}
      </Button>
      <Button icon="bin" look="danger" isDisabled={isDisabled} onClick={() => askChore('purge', scope)}>
        {isEverything(scope.filter) ? 'Purge' : `Delete${extent}`}
      </Button>
    </>
  );
}

function ChoreDialog({ name, queue, filter }: Scope & { name: ChoreName }): VNode {
  const { verb, done, effect } = WORDING[name];
  const { ids, selector, cause, origin } = filter;
  const extent = ids ? counted(ids.length, 'message') : isEverything(filter) ? 'all messages' : 'all matching messages';

  async function run({ field, signal, report }: Attempt): Promise<string> {
    // Ids can repeat, and no more may go than were asked about.
    const work = { ...filter, limit: ids?.length, to: name === 'move' ? field('to').trim() : undefined };
    const { changed, skipped } = await runChore(queue, name, work, signal, (soFar) =>
      report(`${done} ${count(soFar.changed)} of ${count(soFar.examined)} examined…`),
    );
    const missed = (ids?.length ?? 0) - changed - skipped;
    return [
      `${done} ${counted(changed, 'message')}.`,
      skipped > 0 ? `${count(skipped)} had nowhere to go.` : '',
      missed > 0 ? `${count(missed)} no longer waited.` : '',
    ].join(' ');
  }

  return (
    <ActionDialog title={`${verb} ${extent}?`} verb={verb} isDestructive={name === 'purge'} isStoppable run={run}>
      <Facts
        rows={[
          ['Queue', <Quoted text={nameOf(queue)} />],
          ['Selector', selector === undefined ? null : <code>{selector}</code>],
          ['Cause', cause === undefined ? null : <Quoted text={cause} />],
          ['Came from', origin === undefined ? null : <Quoted text={origin} />],
        ]}
      />
      {name === 'move' && (
        <Field label="To" hint="a queue's name, or topic://name">
          <input name="to" required autofocus spellcheck={false} />
        </Field>
      )}
      <p>
        {effect} {!ids && 'Messages that consumers hold are left alone.'}
      </p>
    </ActionDialog>
  );
}

function isEverything(filter: MessageFilter): boolean {
  return Object.values(filter).every((test) => test === undefined);
}
