import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { excerpt } from '../format.js';
import { outage, overview } from '../state/broker.js';
import type { Polled } from '../state/poll.js';
import { mayChange } from '../state/user.js';
import { Icon, type IconName } from './icon.js';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'info';

interface Parent {
  children?: ComponentChildren;
}

interface HeadingProps extends Parent {
  title: string;
  above?: ComponentChildren;
  below?: ComponentChildren;
}

/** The children are the page's actions, which are hidden from read-only users. */
export function PageHeading({ title, above, below, children }: HeadingProps): VNode {
  const brokerName = overview.value?.brokerName;
  useEffect(() => {
    document.title = [excerpt(title), brokerName, 'Millrace'].filter(Boolean).join(' · ');
  }, [title, brokerName]);

  return (
    <header class="page-heading">
      <div>
        {above && <p class="crumbs">{above}</p>}
        <h1>
          <bdi>{title}</bdi>
        </h1>
        {below && <p class="subtitle">{below}</p>}
      </div>
      {mayChange.value && <div class="actions">{children}</div>}
    </header>
  );
}

export function Card({
  title,
  aside,
  children,
}: Parent & { title?: ComponentChildren; aside?: ComponentChildren }): VNode {
  return (
    <section class="card">
      {title && (
        <header>
          <h2>{title}</h2>
          {aside && <div class="aside">{aside}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

export function Stat({ label, value, tone, children }: Parent & { label: string; value: string; tone?: Tone }): VNode {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd class={`figure ${tone ?? ''}`}>{value}</dd>
      <dd class="note">{children}</dd>
    </div>
  );
}

export function Badge({ tone = 'plain', children }: Parent & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A bar that turns amber and then red as it fills. Screen readers skip it, so show the value as text too. */
export function Meter({ share }: { share: number }): VNode {
  const tone = share < 0.75 ? 'info' : share < 0.95 ? 'warn' : 'bad';
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      <span style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}

export function EmptyState({ icon, title, children }: Parent & { icon: IconName; title: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="title">{title}</p>
      {children && <p>{children}</p>}
    </div>
  );
}

export function ErrorMessage({ children }: Parent): VNode {
  return (
    <p class="problem" role="alert">
      <Icon name="warning" />
      <span>{children}</span>
    </p>
  );
}

/** Shows the latest data, and the poll's error unless the outage banner already reports it. */
export function Loaded<Data>({
  from,
  children,
}: {
  from: Polled<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const error = outage.value === null ? from.error : undefined;
  return (
    <>
      {error && <ErrorMessage>{error.message}</ErrorMessage>}
      {from.data !== undefined && children(from.data)}
      {from.data !== undefined && from.isOutdated && <p class="pending">Loading…</p>}
      {from.data === undefined && !error && (
        <p class="loading">{outage.value ? 'Waiting for the broker…' : 'Loading…'}</p>
      )}
    </>
  );
}

/** Names and values. A row whose value is null is left out. */
export function DescriptionList({ rows }: { rows: readonly (readonly [string, ComponentChildren])[] }): VNode {
  return (
    <dl class="description-list">
      {rows
        .filter(([, value]) => value !== null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
