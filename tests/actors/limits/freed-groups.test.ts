import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Entry } from '../../../actors/backlog/entry.js';
import { MessageGroups } from '../../../actors/dispatch/message-groups.js';
import { Subscriber } from '../../../actors/dispatch/subscriber.js';
import { addressOf } from '../../../actors/system/address.js';

test("a consumer's groups are freed with one pass over the other consumers, back to the earliest that was passed", () => {
  const events: unknown[] = [];
  const groups = new MessageGroups({
    freed: (passed) => events.push([...passed]),
    ownerChanged: ({ address }) => events.push(address),
    overflowed: () => assert.fail(),
  });
  const subscription = { selector: null, browser: false, priority: 0, exclusive: false, credit: null };
  const [owner, other] = [new Subscriber(addressOf(0, 1), subscription), new Subscriber(addressOf(0, 2), subscription)];
  const entryAt = (key: number) =>
    ({ track: 1, key, message: { envelope: { headers: { groupSequence: 0 } } } }) as Entry;
  for (let number = 0; number < 100; number++) {
    groups.assign(owner, `group ${number}`, entryAt(number));
    assert.equal(groups.allows(other, `group ${number}`, entryAt(500 - number)), false);
  }
  groups.freeAllOf(owner);
  assert.deepEqual(events, [owner.address, [[1, { first: 401, last: 500 }]]]);
  assert.equal(owner.groups.size, 0);
});
