import { invariant } from '../model/errors.js';
import { UNRANKED_LANE, type Operation } from '../model/store-operations.js';

export const MAX_STORE_ID = 2 ** 48 - 1;

/** Throws if the operation could only come from a bug, so that no store writes down what it cannot read back. */
export function checkOperation(operation: Operation): void {
  switch (operation.op) {
    case 'createDestination':
    case 'createHolding':
      return checkNewId(operation.id);
    case 'createSubscription':
      return checkNewId(operation.subscription.id);
    case 'deleteDestination':
    case 'deleteSubscription':
      return;
    case 'append':
      invariant(
        operation.origin === null || operation.origin.sequences.length === operation.messages.length,
        'each message has one sequence number',
      );
      return checkLane(operation.lane);
    case 'remove':
      checkLane(operation.lane);
      return checkPositions(operation.positions);
    case 'setRedeliveries':
      checkLane(operation.lane);
      checkPositions(operation.positions);
      invariant(operation.counts.length === operation.positions.length, 'each position has one redelivery count');
  }
}

function checkNewId(id: number): void {
  invariant(Number.isInteger(id) && id >= 0 && id <= MAX_STORE_ID, 'a store id is a whole number of 48 bits');
}

function checkLane(lane: number): void {
  invariant(Number.isInteger(lane) && lane >= 0 && lane <= UNRANKED_LANE, 'a lane is a priority or the unranked lane');
}

function checkPositions(positions: readonly number[]): void {
  for (const position of positions) {
    invariant(Number.isSafeInteger(position) && position >= 0, 'a position is a whole number');
  }
}
