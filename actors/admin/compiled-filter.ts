import type { MessageFilter } from '../../model/admin/administration.js';
import { messageIdOf } from '../../model/message/envelope.js';
import type { Message } from '../../model/message/message.js';
import { compileSelector, type Selector } from '../../model/selector/selector.js';
import type { Entry } from '../backlog/entry.js';
import { causeOf } from '../dead-letters/dead-letter.js';
import type { MessageHandles } from './message-handles.js';

/** A cause comes from a client and may hold a whole stack trace, so causes are grouped by a prefix of this length. */
const MAX_CAUSE_CHARACTERS = 1000;
const NO_CAUSE = 'No cause is recorded';

export function groupCauseOf(message: Message): string {
  return (
    causeOf(message)
      ?.slice(0, MAX_CAUSE_CHARACTERS)
      .replace(/[\ud800-\udbff]$/, '') || NO_CAUSE
  );
}

/** An operator's message filter, compiled for matching against backlog entries. */
export class CompiledFilter {
  private readonly selector: Selector | null;
  private readonly ids: ReadonlySet<string> | null;
  private readonly hasHandle: ((entry: Entry) => boolean) | null;

  /** Throws a RefusedError for a bad selector. */
  constructor(
    private readonly filter: MessageFilter,
    handles: MessageHandles,
  ) {
    this.selector = compileSelector(filter.selector ?? '');
    this.ids = filter.ids ? new Set(filter.ids) : null;
    this.hasHandle = filter.handles ? handles.matcherOf(filter.handles) : null;
  }

  get matchesAll(): boolean {
    const { cause, origin } = this.filter;
    return (this.selector ?? this.ids ?? this.hasHandle ?? cause ?? origin) === undefined;
  }

  get cost(): number {
    return this.selector?.cost ?? 1;
  }

  matches(entry: Entry): boolean {
    const { message, redeliveries } = entry;
    const { cause, origin } = this.filter;
    if (this.hasHandle && !this.hasHandle(entry)) return false;
    if (this.ids && !this.ids.has(messageIdOf(message.envelope))) return false;
    if (origin !== undefined && message.envelope.headers.originalDestination !== origin) return false;
    if (cause !== undefined && groupCauseOf(message) !== cause) return false;
    return this.selector?.matches(message, redeliveries) ?? true;
  }
}
