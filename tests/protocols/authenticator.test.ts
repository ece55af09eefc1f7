import assert from 'node:assert/strict';
import { test } from 'node:test';
import { digestPassword } from '../../model/support/passwords.js';
import { Authenticator } from '../../protocols/authenticator.js';

const guest = { userName: 'guest', groups: ['guests'] };
const user = (userName: string, password: string, ...groups: string[]) => ({
  userName,
  groups,
  passwordDigest: digestPassword(password),
});
const admit = (accounts: Authenticator, userName: string | null, password: string | null) =>
  accounts.authenticate([{ userName, password }]);

test('a login gives a principal that has nothing of the password', () => {
  const accounts = new Authenticator({ anonymous: guest, users: [user('ann', '', 'staff')] });
  assert.deepEqual(admit(accounts, 'ann', '')?.principal, { userName: 'ann', groups: ['staff'] });
  assert.deepEqual(admit(accounts, null, null)?.principal, guest);
  assert.equal(admit(accounts, 'ann', null), null);
  assert.equal(admit(accounts, 'guest', ''), null);
});

test('where no proof is asked, a client is who it says, in no group', () => {
  const accounts = new Authenticator(null);
  assert.deepEqual(admit(accounts, 'ann', null)?.principal, { userName: 'ann', groups: [] });
  assert.deepEqual(admit(accounts, null, 'x'), { passwordDigest: null });
});

test('a login stands while its user, password and groups do', () => {
  const accounts = new Authenticator(null);
  const unproved = admit(accounts, 'ann', 'secret') ?? assert.fail();
  assert.equal(accounts.revocationReason(unproved), null);
  accounts.replace({ anonymous: guest, users: [user('ann', 'secret', 'a', 'b')] });
  assert.match(accounts.revocationReason(unproved) ?? '', /has to log in/);

  const logins = [admit(accounts, 'ann', 'secret'), admit(accounts, null, null)];
  const objectionsAfter = (anonymous: typeof guest | null, ...users: ReturnType<typeof user>[]) => {
    accounts.replace({ anonymous, users });
    return logins.map((login) => accounts.revocationReason(login ?? assert.fail()));
  };
  assert.deepEqual(objectionsAfter(guest, user('ann', 'secret', 'c', 'b', 'a')), [null, null]);
  assert.deepEqual(objectionsAfter(null, user('guest', '', 'guests')), [
    'The user "ann" has been removed',
    'The client now has to log in',
  ]);
  assert.deepEqual(objectionsAfter({ ...guest, groups: [] }, user('ann', 'secret', 'a')), [
    'The user "ann" is no longer in the group "b"',
    'The user "guest" is no longer in the group "guests"',
  ]);
  assert.match(objectionsAfter(guest, user('ann', 'new', 'a', 'b'))[0] ?? '', /password .* has changed/);
});
