const CHUNK_CHARACTERS = 64 * 1024;

/** A JSON object that is turned into bytes as it grows. As values, 25,000 MBeans would take several times the memory. */
export class ObjectText {
  private readonly chunks: Buffer[] = [];
  private text = '{';
  private readonly names = new Set<string>();

  /** Two destinations may have one MBean name, and an object can have only one of them. */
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

/** The JSON of an answer, whose `value` may be an `ObjectText`, or of a list of answers. */
export function chunksOf(answer: object): Buffer[] {
  if (Array.isArray(answer)) {
    const items = answer.flatMap((item: object, index) => [Buffer.from(index > 0 ? ',' : ''), ...chunksOf(item)]);
    return [Buffer.from('['), ...items, Buffer.from(']')];
  }
  if (!('value' in answer && answer.value instanceof ObjectText)) return [Buffer.from(JSON.stringify(answer))];
  const { value, ...rest } = answer;
  return [Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"value":`), ...value.toChunks(), Buffer.from('}')];
}
