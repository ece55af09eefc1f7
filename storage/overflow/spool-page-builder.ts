import type { SpoolPage, SpoolRequest } from '../../model/store/overflow-operations.js';

export class SpoolPageBuilder {
  private readonly positions: number[] = [];
  private readonly marks: number[] = [];
  private readonly messages: Buffer[] = [];
  readonly damaged: number[] = [];
  private bytes = 0;
  private last = 0;
  isFull = false;

  constructor(private readonly request: SpoolRequest) {}

  add(position: number, mark: number, message: Buffer): void {
    this.positions.push(position);
    this.marks.push(mark);
    this.messages.push(message);
    this.bytes += message.length;
    this.advanceTo(position);
  }

  addDamaged(position: number): void {
    this.damaged.push(position);
    this.advanceTo(position);
  }

  build(): SpoolPage {
    const { positions, marks, messages, damaged } = this;
    return { positions, marks, messages, damaged, through: this.isFull ? this.last : this.request.to };
  }

  private advanceTo(position: number): void {
    const { maxMessages, maxBytes } = this.request;
    this.last = position;
    this.isFull = this.messages.length + this.damaged.length >= maxMessages || this.bytes >= maxBytes;
  }
}
