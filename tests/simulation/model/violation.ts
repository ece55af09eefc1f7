/** Short names for the guarantees in docs/reference/guarantees.md. */
export type Guarantee =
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
    readonly guarantee: Guarantee,
    evidence: string,
  ) {
    super(`${guarantee}: ${evidence}`);
  }
}

export function violated(guarantee: Guarantee, evidence: string): never {
  throw new Violation(guarantee, evidence);
}
