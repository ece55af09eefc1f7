import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { destinationOf } from '../../../model/destination.js';
import { Choice, Field } from '../parts/controls.js';
import { ActionDialog, type Attempt } from '../parts/dialog.js';
import { change, pathOf } from '../state/api.js';
import { linkToDestination } from '../state/route.js';

const KINDS = [
  ['queue', 'Queue'],
  ['topic', 'Topic'],
] as const;

export function CreateDialog(): VNode {
  const [kind, setKind] = useState<'queue' | 'topic'>('queue');

  async function run({ field }: Attempt): Promise<string> {
    const destination = destinationOf(kind, field('name').trim());
    await change('PUT', pathOf(destination));
    location.hash = linkToDestination(destination);
    return `Created the ${kind}.`;
  }

  return (
    <ActionDialog title="New destination" verb="Create" run={run}>
      <Choice label="Kind" options={KINDS} value={kind} onChange={setKind} />
      <Field label="Name">
        <input name="name" required autofocus spellcheck={false} />
      </Field>
    </ActionDialog>
  );
}
