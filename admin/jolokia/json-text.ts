const CHUNK_CHARACTERS = 64 * 1024;

/** A JSON object that is serialized as it grows. As objects, 25,000 MBeans would take several times the memory. */
export class ObjectText {
  private readonly chunks: Buffer[] = [];
  private text = '{';
  private readonly names = new Set<string>();

  /** Ignores a repeated name: two destinations may share an MBean name, and JSON keys must be unique. */
  add(name: string, value: unknown): void {
    if (this.names.has(name)) return;
    this.text += `${this.names.size > 0 ? ',' : ''}${JSON.stringify(name)}:${JSON.stringify(value)}`;
    this.names.add(name);
    if (this.text.length < CHUNK_CHARACTERS) return;
    this.chunks.push(Buffer.from(this.text));
    this.text = '';
  }

  toChunks(): Buffer[] {
    return [...this.chunks, Buffer.from(`${this.text}}`)];
  }
}

/** Serializes a response, whose `value` may be an `ObjectText`, or a list of responses. */
export function chunksOf(answer: object): Buffer[] {
  if (Array.isArray(answer)) {
    const items = answer.flatMap((item: object, index) => [Buffer.from(index > 0 ? ',' : ''), ...chunksOf(item)]);
    return [Buffer.from('['), ...items, Buffer.from(']')];
  }
  if (!('value' in answer && answer.value instanceof ObjectText)) return [Buffer.from(JSON.stringify(answer))];
  const { value, ...rest } = answer;
  return [Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"value":`), ...value.toChunks(), Buffer.from('}')];
}
