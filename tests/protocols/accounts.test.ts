import assert from 'node:assert/strict';
import { test } from 'node:test';
import { digestPassword } from '../../model/passwords.js';
import { Accounts } from '../../protocols/accounts.js';

test('a login gives the principal, and nothing of the password', () => {
  const anonymous = { userName: 'guest', groups: ['guests'] };
  const ann = { userName: 'ann', groups: ['staff'] };
  const accounts = new Accounts({ anonymous, users: [{ ...ann, passwordDigest: digestPassword('') }] });
  assert.deepEqual(accounts.admit({ userName: 'ann', password: '' }), { principal: ann });
  assert.deepEqual(accounts.admit({ userName: null, password: null }), { principal: anonymous });
  assert.equal(accounts.admit({ userName: 'ann', password: null }), null);
  assert.equal(accounts.admit({ userName: 'guest', password: '' }), null);
});

test('where no proof is asked, a client is who it says, in no group', () => {
  const accounts = new Accounts(null);
  assert.deepEqual(accounts.admit({ userName: 'ann', password: null }), { principal: { userName: 'ann', groups: [] } });
  assert.deepEqual(accounts.admit({ userName: null, password: 'x' }), {});
});
