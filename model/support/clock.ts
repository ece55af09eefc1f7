export interface Timer {
  cancel(): void;
}

export interface Clock {
  now(): number;
  /** A delay of 0 means the next turn, after sockets and other actors have been served. */
  after(milliseconds: number, action: () => void): Timer;
}
