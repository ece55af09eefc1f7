export type Notation = 'json' | 'xml';
/** The kinds of body that STOMP can carry only once they are transformed. */
export type TransformedContent = 'map' | 'object' | 'advisory';

/** A shard does nothing else while it transforms a body. */
export const MAX_TRANSFORMED_BYTES = 16 * 1024 * 1024;

/** The parsed value of a `transformation` header. */
export interface Transformation {
  /** The value as the client wrote it. */
  readonly name: string;
  /** Null if the name gives no content type. `byte` means that the body stays unchanged. */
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

/**
 * The `transformation` header of a transformed body. ActiveMQ echoes a requested name that gives a content type, even
 * if the body has a different type.
 */
export function transformationNameOf(content: TransformedContent, asked: Transformation | null): string {
  return asked?.content ? asked.name : `jms-${content}-${asked?.notation ?? 'json'}`;
}
