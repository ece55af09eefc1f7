import assert from 'node:assert/strict';
import { constants } from 'node:os';
import { test } from 'node:test';
import { STORE_THREAD } from '../../../actors/system/address.js';
import { createGauges, UsageGauges } from '../../../workers/ipc/usage-gauges.js';

test("every shard sees why one's overflow files fail", { skip: process.platform === 'win32' }, () => {
  const memory = createGauges();
  const [failing, other] = [0, 1].map((shard) => new UsageGauges(memory, [0, 1, STORE_THREAD], shard));
  failing?.publishFailure(-constants.errno.EMFILE);
  assert.equal(other?.tempFailure, 'EMFILE: too many open files');
  failing?.publishFailure(0);
  assert.equal(other?.tempFailure, null);
});
