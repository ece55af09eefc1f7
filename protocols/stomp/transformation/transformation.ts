export type Notation = 'json' | 'xml';
/** The kinds of body that STOMP can carry only once they are transformed. */
export type TransformedContent = 'map' | 'object' | 'advisory';

/** A shard does nothing else while it transforms a body. */
export const MAX_TRANSFORMED_BYTES = 16 * 1024 * 1024;

/** What the value of a `transformation` header says. */
export interface Transformation {
  /** As the client wrote it. */
  readonly name: string;
  /** Null where the name leaves it open. `byte` is for a body that is to stay as it is. */
  readonly content: TransformedContent | 'byte' | null;
  /** Null for a name that ActiveMQ does not know, and ignores. */
  readonly notation: Notation | null;
}

const KNOWN = new Map<string, Omit<Transformation, 'name'>>([['jms-byte', { content: 'byte', notation: 'xml' }]]);
for (const notation of ['json', 'xml'] as const) {
  KNOWN.set(`jms-${notation}`, { content: null, notation });
  for (const content of ['map', 'object', 'advisory'] as const) {
    KNOWN.set(`jms-${content}-${notation}`, { content, notation });
  }
}

export function transformationOf(name: string): Transformation {
  return { name, content: null, notation: null, ...KNOWN.get(name.trim().toLowerCase()) };
}

/** The `transformation` header of a transformed body. ActiveMQ repeats a name that has a content, even another one. */
export function transformationNameOf(content: TransformedContent, asked: Transformation | null): string {
  return asked?.content ? asked.name : `jms-${content}-${asked?.notation ?? 'json'}`;
}
