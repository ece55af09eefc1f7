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

/** Dialogs are kept outside the page, so that a refresh that removes a row leaves its dialog open. */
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
  /** Called however the dialog closes. */
  onClose?: () => void;
  children: ComponentChildren;
}

/** A native modal dialog: the browser traps the focus, closes it on Escape, and restores the focus. */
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
  /** The broker name that the dialog shows. Requests pass it, since another broker may have the address by now. */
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
  /** Set while the action's extent is unknown, or when there is nothing to do. */
  isDisabled?: boolean;
  look?: 'wide';
  /** Resolves to a sentence that reports the result. */
  run: (context: ActionContext) => Promise<string>;
  children: ComponentChildren;
}

/** Confirms and runs an action. If the broker refuses, the dialog stays open and shows the reason. */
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
  const [errorText, setErrorText] = useState<string | null>(null);

  async function submit(form: HTMLFormElement): Promise<void> {
    if (progress !== null || isDisabled) return;
    const fields = new FormData(form);
    const field = (name: string): string => {
      const value = fields.get(name);
      return typeof value === 'string' ? value : '';
    };
    setErrorText(null);
    setProgress('Working…');
    try {
      notify(await run({ field, broker, signal: closing.signal, report: setProgress }));
      if (!closing.signal.aborted) closeDialogs();
    } catch (error) {
      if (closing.signal.aborted) notify(isStoppable ? 'Stopped. What was done stays done.' : messageOf(error), 'warn');
      setErrorText(messageOf(error));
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
            <p class="caption">
              On the broker <Quoted text={broker} /> at {location.host}
            </p>
          )}
          {errorText !== null && <ErrorMessage>{errorText}</ErrorMessage>}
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
