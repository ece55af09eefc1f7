import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseConfiguration } from '../../config/configuration.js';
import { ROOT } from '../package/root.js';
import { temporaryFolder } from '../support/broker-process.js';
import { certificateFile, STORE_PASSWORD } from '../support/certificates.js';

test('the example in docs/guides/security.md loads with no warning', (t) => {
  const [, xml = ''] =
    /```xml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs', 'guides', 'security.md'), 'utf8')) ?? [];
  const folder = temporaryFolder(t);
  copyFileSync(certificateFile('broker.p12'), join(folder, 'broker.p12'));
  const environment = { SHOP_PASSWORD: 'a', DEPOT_PASSWORD: 'b', KEY_STORE_PASSWORD: STORE_PASSWORD };
  assert.deepEqual(parseConfiguration(xml, join(folder, 'activemq.xml'), { environment }).warnings, []);
});
