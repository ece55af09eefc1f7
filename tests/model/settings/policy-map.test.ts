import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseConfiguration } from '../../../config/configuration.js';
import type { Destination } from '../../../model/destination/destination.js';
import { policyFor } from '../../../model/settings/policy-map.js';

const { settings } = parseConfiguration('<broker xmlns="http://activemq.apache.org/schema/core"/>', 'a.xml');

/** The entry that applies, which must not depend on the order of the entries. */
function winner(patterns: Destination[], destination: Destination) {
  const entries = patterns.map((pattern) => ({ destination: pattern, policy: { ...settings.defaultPolicy } }));
  const policy = policyFor({ ...settings, policyEntries: entries }, destination);
  assert.equal(policyFor({ ...settings, policyEntries: entries.toReversed() }, destination), policy);
  return policy === settings.defaultPolicy ? 'default' : entries.find((entry) => entry.policy === policy)?.destination;
}

void test('the narrowest entry that matches applies, or else the default', () => {
  const patterns: Destination[] = ['queue://>', 'queue://A.>', 'queue://A.*', 'queue://A.B'];
  assert.equal(winner(patterns, 'queue://A.B'), 'queue://A.B');
  assert.equal(winner(patterns, 'queue://A.C'), 'queue://A.*');
  assert.equal(winner(patterns, 'queue://A.B.C'), 'queue://A.>');
  assert.equal(winner(patterns, 'queue://B'), 'queue://>');
  assert.equal(winner(patterns, 'topic://A.B'), 'default');
  assert.equal(winner(patterns, 'temp-queue://A.B'), 'default');
});

void test('where neither is narrower, the pattern that sorts first applies', () => {
  assert.equal(winner(['queue://A.*', 'queue://*.B'], 'queue://A.B'), 'queue://*.B');
});
