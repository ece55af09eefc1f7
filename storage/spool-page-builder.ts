import type { SpoolPage, SpoolRequest } from '../model/overflow-operations.js';

export class SpoolPageBuilder {
  private readonly positions: number[] = [];
  private readonly marks: number[] = [];
  private readonly messages: Buffer[] = [];
  private bytes = 0;
  isFull = false;

  constructor(private readonly request: SpoolRequest) {}

  add(position: number, mark: number, message: Buffer): void {
    this.positions.push(position);
    this.marks.push(mark);
    this.messages.push(message);
    this.bytes += message.length;
    this.isFull = this.messages.length >= this.request.maxMessages || this.bytes >= this.request.maxBytes;
  }

  build(): SpoolPage {
    const { positions, marks, messages } = this;
    const filledAt = this.isFull ? positions.at(-1) : undefined;
    return { positions, marks, messages, through: filledAt ?? this.request.to };
  }
}
