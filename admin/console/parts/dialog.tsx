import { signal } from '@preact/signals';
import { createContext, type ComponentChildren, type VNode } from 'preact';
import { useContext, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../model/errors.js';
import { overview } from '../state/broker.js';
import { refresh } from '../state/poll.js';
import { Button } from './controls.js';
import { ErrorMessage } from './layout.js';
import { notify } from './notices.js';
import { Quoted } from './values.js';

/** They live apart from the page, so that a refresh that takes a row away leaves its dialog open. */
const stack = signal<readonly { id: number; dialog: VNode }[]>([]);
const DialogId = createContext(0);
let lastId = 0;

export function openDialog(dialog: VNode): void {
  stack.value = [...stack.value, { id: ++lastId, dialog }];
}

export function closeDialogs(): void {
  for (const dialog of [...document.querySelectorAll('dialog')].toReversed()) dialog.close();
}

export function Dialogs(): VNode {
  return (
    <>
      {stack.value.map(({ id, dialog }) => (
        <DialogId.Provider key={id} value={id}>
          {dialog}
        </DialogId.Provider>
      ))}
    </>
  );
}

interface DialogProps {
  title: string;
  look?: 'drawer' | 'wide';
  /** Called whichever way it closes. */
  onClose?: () => void;
  children: ComponentChildren;
}

/** The browser keeps the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ title, look, onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const ownId = useContext(DialogId);
  useLayoutEffect(() => element.current?.showModal(), []);

  function closed(): void {
    onClose?.();
    stack.value = stack.value.filter(({ id }) => id !== ownId);
    const hasLostFocus = document.activeElement === document.body || element.current?.contains(document.activeElement);
    if (hasLostFocus) document.querySelector('main')?.focus({ preventScroll: true });
  }

  return (
    <dialog ref={element} class={look} aria-labelledby={titleId} onClose={closed}>
      <header>
        <h2 id={titleId}>{title}</h2>
        <Button icon="close" look="quiet" label="Close" onClick={() => element.current?.close()} />
      </header>
      {children}
    </dialog>
  );
}

export interface ActionContext {
  /** The text in one of the dialog's fields. */
  readonly field: (name: string) => string;
  /** The name that the dialog shows. Another broker may have the address by now. */
  readonly broker: string | undefined;
  /** Aborted when the dialog is closed. */
  readonly signal: AbortSignal;
  readonly report: (progress: string) => void;
}

interface ActionProps {
  title: string;
  verb: string;
  /** The focus starts on Cancel, so that a stray Enter destroys nothing. */
  isDestructive?: boolean;
  isStoppable?: boolean;
  /** It cannot yet say what would be done, or there is nothing to do. */
  isDisabled?: boolean;
  look?: 'wide';
  /** Resolves to a sentence on what was done. */
  run: (attempt: ActionContext) => Promise<string>;
  children: ComponentChildren;
}

/** Asks, acts, and stays open with the reason if the broker refuses. */
export function ActionDialog({
  title,
  verb,
  isDestructive,
  isStoppable,
  isDisabled,
  look,
  run,
  children,
}: ActionProps): VNode {
  const broker = (useRef<string | undefined>(undefined).current ??= overview.value?.brokerName);
  const [closing] = useState(() => new AbortController());
  const [progress, setProgress] = useState<string | null>(null);
  const [problem, setProblem] = useState<string | null>(null);

  async function submit(form: HTMLFormElement): Promise<void> {
    if (progress !== null || isDisabled) return;
    const fields = new FormData(form);
    const field = (name: string): string => {
      const value = fields.get(name);
      return typeof value === 'string' ? value : '';
    };
    setProblem(null);
    setProgress('Working…');
    try {
      notify(await run({ field, broker, signal: closing.signal, report: setProgress }));
      if (!closing.signal.aborted) closeDialogs();
    } catch (error) {
      if (closing.signal.aborted) notify(isStoppable ? 'Stopped. What was done stays done.' : messageOf(error), 'warn');
      setProblem(messageOf(error));
      setProgress(null);
    }
    refresh();
  }

  return (
    <Dialog title={title} look={look} onClose={() => closing.abort()}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <div class="content">
          {children}
          {broker !== undefined && (
            <p class="tally">
              On the broker <Quoted text={broker} /> at {location.host}
            </p>
          )}
          {problem !== null && <ErrorMessage>{problem}</ErrorMessage>}
        </div>
        <footer>
          <span role="status">{progress}</span>
          <button
            type="button"
            class="button"
            autofocus={isDestructive}
            onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}
          >
            {progress === null ? 'Cancel' : isStoppable ? 'Stop' : 'Hide'}
          </button>
          <button
            class={`button primary ${isDestructive ? 'danger' : ''}`}
            aria-disabled={progress !== null || isDisabled}
          >
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
