/** The promises of docs/guarantees.md, in short. */
export type Promised =
  | 'durability'
  | 'no-return'
  | 'no-invention'
  | 'atomicity'
  | 'prepared'
  | 'dispatch'
  | 'order'
  | 'stored-once'
  | 'counters'
  | 'liveness';

export class Violation extends Error {
  constructor(
    readonly promised: Promised,
    evidence: string,
  ) {
    super(`${promised}: ${evidence}`);
  }
}

export function broken(promised: Promised, evidence: string): never {
  throw new Violation(promised, evidence);
}
