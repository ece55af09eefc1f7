import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { destinationOf } from '../../../model/destination/destination.js';
import { ToggleGroup, Field } from '../parts/controls.js';
import { ActionDialog, type ActionContext } from '../parts/dialog.js';
import { change, pathOf } from '../state/api.js';
import { linkToDestination } from '../state/route.js';

const KINDS = [
  ['queue', 'Queue'],
  ['topic', 'Topic'],
] as const;

export function CreateDialog(): VNode {
  const [kind, setKind] = useState<'queue' | 'topic'>('queue');

  async function run({ field }: ActionContext): Promise<string> {
    const destination = destinationOf(kind, field('name').trim());
    await change('PUT', pathOf(destination));
    location.hash = linkToDestination(destination);
    return `Created the ${kind}.`;
  }

  return (
    <ActionDialog title="New destination" verb="Create" run={run}>
      <ToggleGroup label="Kind" options={KINDS} value={kind} onChange={setKind} />
      <Field label="Name">
        <input name="name" required autofocus spellcheck={false} />
      </Field>
    </ActionDialog>
  );
}
