import { signal } from '@preact/signals';
import type { VNode } from 'preact';
import { Icon } from './icon.js';

const SHOWN_MS = 8000;

const notices = signal<readonly { id: number; text: string; tone: 'good' | 'warn' }[]>([]);
let lastId = 0;

export function notify(text: string, tone: 'good' | 'warn' = 'good'): void {
  const id = ++lastId;
  notices.value = [...notices.value, { id, text, tone }];
  setTimeout(() => (notices.value = notices.value.filter((notice) => notice.id !== id)), SHOWN_MS);
}

export function Notices(): VNode {
  return (
    <div class="notices" role="status">
      {notices.value.map(({ id, text, tone }) => (
        <p key={id} class={tone}>
          <Icon name={tone === 'good' ? 'healthy' : 'warning'} />
          <span>{text}</span>
        </p>
      ))}
    </div>
  );
}
