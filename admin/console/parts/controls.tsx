import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { count } from '../format.js';
import { updateRouteQuery, offsetInRoute, route } from '../state/route.js';
import { Icon, type IconName } from './icon.js';

export const PAGE_ROWS = 50;
const DEBOUNCE_MS = 200;

interface ButtonProps {
  icon?: IconName;
  look?: 'primary' | 'danger' | 'quiet';
  /** The accessible name, for a button whose text is missing or does not say enough. */
  label?: string;
  isDisabled?: boolean;
  onClick: () => void;
  children?: ComponentChildren;
}

/** Uses `aria-disabled`, because a button that becomes `disabled` loses the keyboard focus. */
export function Button({ icon, look, label, isDisabled, onClick, children }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={`button ${look ?? ''} ${children ? '' : 'square'}`}
      aria-label={label}
      title={label}
      aria-disabled={isDisabled}
      onClick={isDisabled ? undefined : onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** A search field that is bound to the route's `search`. */
export function Search({ label }: { label: string }): VNode {
  const applied = route.value.query.search ?? '';
  const [typed, setTyped] = useState<string | null>(null);
  useEffect(() => {
    if (typed === null) return undefined;
    const timer = setTimeout(() => {
      updateRouteQuery({ search: typed || null, offset: null });
      setTyped((latest) => (latest === typed ? null : latest));
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        spellcheck={false}
        value={typed ?? applied}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}

interface ToggleGroupProps<Value> {
  label: string;
  options: readonly (readonly [Value, string])[];
  value: Value;
  onChange: (value: Value) => void;
}

export function ToggleGroup<Value>({ label, options, value, onChange }: ToggleGroupProps<Value>): VNode {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    <label class="field">
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
      {children}
    </label>
  );
}

interface PagerProps {
  onPrevious: (() => void) | null;
  onNext: (() => void) | null;
  children: ComponentChildren;
}

export function Pager({ onPrevious, onNext, children }: PagerProps): VNode | null {
  // The pager stays once shown, because removing it would lose the keyboard focus.
  const wasNeeded = useRef(false);
  wasNeeded.current ||= onPrevious !== null || onNext !== null;
  if (!wasNeeded.current) return null;
  return (
    <footer class="pager">
      <span>{children}</span>
      <Button icon="left" label="Previous page" isDisabled={!onPrevious} onClick={() => onPrevious?.()} />
      <Button icon="right" label="Next page" isDisabled={!onNext} onClick={() => onNext?.()} />
    </footer>
  );
}

/** A pager that is bound to the route's `offset`. */
export function OffsetPager({ total, rows = PAGE_ROWS }: { total: number; rows?: number }): VNode {
  const offset = offsetInRoute();
  const goTo = (target: number): void => updateRouteQuery({ offset: target > 0 ? target : null });
  useEffect(() => {
    if (offset > 0 && offset >= total) goTo(Math.floor((total - 1) / rows) * rows);
  }, [offset, total]);

  return (
    <Pager
      onPrevious={offset > 0 ? () => goTo(offset - rows) : null}
      onNext={offset + rows < total ? () => goTo(offset + rows) : null}
    >
      {count(Math.min(offset + 1, total))}–{count(Math.min(offset + rows, total))} of {count(total)}
    </Pager>
  );
}

export interface PageCursor {
  readonly after: string | undefined;
  readonly page: number;
  readonly back: (() => void) | null;
  readonly forwardTo: (next: string | null) => (() => void) | null;
}

/** Paging for lists that only say where the next page starts. It starts over when `list` changes. */
export function usePageCursor(list = ''): PageCursor {
  const [state, setState] = useState({ list, cursors: [] as string[] });
  if (state.list !== list) setState({ list, cursors: [] });
  const cursors = state.list === list ? state.cursors : [];
  return {
    after: cursors.at(-1),
    page: cursors.length + 1,
    back: cursors.length === 0 ? null : () => setState({ list, cursors: cursors.slice(0, -1) }),
    forwardTo: (next) =>
      next === null || next === cursors.at(-1) ? null : () => setState({ list, cursors: [...cursors, next] }),
  };
}
