import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatAddress } from '../../../model/support/host-and-port.js';

test('an IPv6 address stands in one pair of brackets, and no other host in any', () => {
  assert.equal(formatAddress('::1', 61616), '[::1]:61616');
  assert.equal(formatAddress('[::1]', 61616), '[::1]:61616');
  assert.equal(formatAddress('127.0.0.1', 0), '127.0.0.1:0');
  assert.equal(formatAddress('broker.example', 61613), 'broker.example:61613');
});
