import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, broker, parse, withUsage } from './support.js';

const MB = 1024 ** 2;

test('reads when a send fails', () => {
  const { systemUsage } = parse(
    broker('<systemUsage><systemUsage sendFailIfNoSpace="true" sendFailIfNoSpaceAfterTimeout="2000"/></systemUsage>'),
  ).settings;
  assert.equal(systemUsage.sendFailIfNoSpace, true);
  assert.equal(systemUsage.sendFailIfNoSpaceAfterTimeout, 2000);
});

test('a memory limit of 0 is none, and a share of 0 is not used', () => {
  const memoryOf = (memoryUsage: string) => parse(withUsage({ memoryUsage })).settings.systemUsage.memoryLimitBytes;
  assert.equal(memoryOf('limit="0 mb"'), Infinity);
  assert.equal(memoryOf('limit="4 mb" percentOfJvmHeap="0"'), 4 * MB);
});

const DISK_LIMITS = {
  'limit="16 mb"': { bytes: 16 * MB, isDefault: false, total: null },
  'limit="16 mb" percentLimit="0"': { bytes: 16 * MB, isDefault: false, total: null },
  'limit="16 mb" total="20 mb"': { bytes: 16 * MB, isDefault: false, total: 20 * MB },
  'limit="0"': { bytes: Infinity, isDefault: false, total: null },
  'percentLimit="10"': { percentOfFileSystem: 10 },
  'percentLimit="10" total="0"': { percentOfFileSystem: 10 },
  'percentLimit="10" total="167772160"': { bytes: 16 * MB, isDefault: false, total: 160 * MB },
};

for (const [name, field] of [
  ['storeUsage', 'store'],
  ['tempUsage', 'temp'],
] as const) {
  test(`reads each form of ${name}`, () => {
    for (const [attributes, expected] of Object.entries(DISK_LIMITS)) {
      const { settings, warnings } = parse(withUsage({ [name]: attributes }));
      assert.deepEqual(settings.systemUsage[field], expected);
      assert.deepEqual(warnings, []);
    }
    assertRefused(withUsage({ [name]: 'percentLimit="101"' }), /from 0 to 100/);
  });

  test(`percentLimit beats limit in ${name}, with a warning`, () => {
    const { settings, warnings } = parse(withUsage({ [name]: 'percentLimit="10" limit="1 mb"' }));
    assert.deepEqual(settings.systemUsage[field], { percentOfFileSystem: 10 });
    assert.match(warnings.join(), /limit in <\w+> has no effect beside percentLimit/);
  });

  test(`${name} is reported as having no effect on a broker that is not persistent`, () => {
    assert.match(parse(withUsage({ [name]: 'limit="1 mb"' }, 'persistent="false"')).warnings.join(), /no effect/);
    assert.deepEqual(parse(withUsage({ [name]: '' }, 'persistent="false"')).warnings, []);
  });
}
