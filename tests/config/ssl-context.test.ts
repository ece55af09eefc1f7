import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseConfiguration } from '../../config/configuration.js';
import { redactSettings } from '../../config/diagnostics/redact-settings.js';
import { temporaryFolder } from '../support/broker-process.js';
import { certificateFile, sslContext, STORE_PASSWORD } from '../support/certificates.js';
import { assertRefused, connectors, parse, problemsOf } from './support.js';

type Attributes = Record<string, string>;

const keyStorePassword = STORE_PASSWORD;
const trustStorePassword = STORE_PASSWORD;
const configured = (attributes: Attributes, query = '') =>
  `<broker>${connectors(`ssl://localhost:1${query}`)}\n${sslContext(attributes)}</broker>`;
const read = (attributes: Attributes) => parse(configured(attributes)).settings.sslContext;
const subjects = (pems: readonly string[] = []) => pems.map((pem) => new X509Certificate(pem).subject);

test('a key store comes to the same, byte for byte, in PEM and in new and old PKCS#12', () => {
  const plain = read({ keyStore: 'broker.pem' });
  assert.deepEqual(subjects(plain?.certificateChain), ['CN=broker', 'CN=issuer']);
  for (const keyStore of ['broker.p12', 'broker-legacy.p12', 'broker-encrypted.pem']) {
    assert.deepEqual(read({ keyStore, keyStorePassword, keyStoreType: 'JKS' }), plain, keyStore);
  }
});

test('a key may be EC, and a password may go beyond ASCII', () => {
  assert.deepEqual(
    read({ keyStore: 'renewed-umlauts.p12', keyStorePassword: 'größe' }),
    read({ keyStore: 'renewed.pem' }),
  );
});

test('PEM may have a byte order mark, CRLF, comments, and no line end between its parts', (t) => {
  const keyStore = join(temporaryFolder(t), 'saved.pem');
  const clean = readFileSync(certificateFile('broker.pem'), 'utf8');
  writeFileSync(keyStore, `\uFEFF${clean.replace('-----\n-----', '----------').replaceAll('\n', '\r\n')}# 证书`);
  assert.deepEqual(read({ keyStore }), read({ keyStore: 'broker.pem' }));
});

test("Java's trust stores, which hold no key, are read", () => {
  for (const trustStore of ['trust.p12', 'trust-legacy.p12', 'root.crt']) {
    assert.deepEqual(subjects(read({ keyStore: 'broker.pem', trustStore, trustStorePassword })?.trustedCertificates), [
      'CN=root',
    ]);
  }
});

test("a key store that doubles as the trust store does not trust the broker's issuer", () => {
  const context = read({ keyStore: 'broker.pem', trustStore: 'broker.p12', trustStorePassword });
  assert.deepEqual(subjects(context?.trustedCertificates), ['CN=broker']);
});

test("with no sslContext, Java's system properties name the files", () => {
  const properties = {
    'javax.net.ssl.keyStore': certificateFile('broker.p12'),
    'javax.net.ssl.keyStorePassword': STORE_PASSWORD,
  };
  const { settings } = parseConfiguration(`<broker>${connectors('ssl://localhost:1')}</broker>`, 'a.xml', {
    properties,
  });
  assert.deepEqual(settings.sslContext, read({ keyStore: 'broker.pem' }));
});

test('a JKS file gets the command that converts it', (t) => {
  const folder = temporaryFolder(t);
  copyFileSync(certificateFile('broker.jks'), join(folder, 'my broker.ks'));
  const command = `keytool -importkeystore -srckeystore '${folder}/my broker.ks' -srcstoretype JKS -destkeystore '${folder}/my broker.p12' -deststoretype PKCS12`;
  const [problem] = problemsOf(configured({ keyStore: join(folder, 'my broker.ks') }));
  assert.ok(problem?.startsWith('a.xml:2: ') && problem.endsWith(command), problem);
});

const REFUSED: [Attributes, RegExp][] = [
  [
    { keyStorePassword: 'guess', keyStore: 'broker.p12' },
    /:3: the keyStore ".*" does not open with this keyStorePassword/,
  ],
  [{ keyStore: 'broker-legacy.p12', keyStorePassword: 'guess' }, /does not open with this keyStorePassword/],
  [{ keyStore: 'broker-encrypted.pem', keyStorePassword: 'guess' }, /does not open with this keyStorePassword/],
  [{ keyStore: 'broker-encrypted.pem' }, /has a password; give it as keyStorePassword/],
  [
    { keyStore: 'broker.pem', trustStore: 'trust.p12' },
    /:3: the trustStore .* has a password; give it as trustStorePassword/,
  ],
  [{ keyStore: 'absent.p12' }, /:2: the keyStore ".*absent.p12" does not exist/],
  [{ keyStore: 'make' }, /is neither PKCS#12 nor PEM/],
  [{ keyStore: 'root.crt' }, /holds no private key/],
  [{ keyStore: 'trust.p12', keyStorePassword }, /holds no private key/],
  [{ keyStore: 'broker.pem', trustStore: 'root.crl' }, /holds no certificate/],
  [{ keyStore: 'broker.pem', crlPath: 'root.crt' }, /holds no revocation list/],
  [{ keyStore: 'broker.pem', crlPath: 'trust.p12' }, /is of no use for TLS/],
  [{ keyStore: 'broker.pem', keyStoreType: 'PKCS11' }, /must be one of pkcs12, pem/],
  [{ trustStore: 'root.crt' }, /:1: ssl needs a certificate/],
];
for (const [attributes, problem] of REFUSED) {
  test(`refuses ${JSON.stringify(attributes)}`, () => {
    assertRefused(configured(attributes), problem);
    assert.doesNotMatch(problemsOf(configured(attributes)).join(), /guess|store-secret/);
  });
}

test('a file that is cut short is refused', (t) => {
  const keyStore = join(temporaryFolder(t), 'short.p12');
  writeFileSync(keyStore, readFileSync(certificateFile('broker.p12')).subarray(0, 500));
  assertRefused(configured({ keyStore, keyStorePassword }), /cannot be read as PKCS#12/);
});

test('needClientAuth needs a trust store', () => {
  assertRefused(configured({ keyStore: 'broker.pem' }, '?needClientAuth=true'), /:1: .*give <sslContext> a trustStore/);
});

test('an expired certificate gets a warning', () => {
  assert.match(
    parse(configured({ keyStore: 'expired.pem' })).warnings.join(),
    /:2: .*expired on Jan {2}1 00:00:00 2021/,
  );
});

test('the settings that are shown name the certificates, and hold no key or password', () => {
  const shown = JSON.stringify(
    redactSettings(parse(configured({ keyStore: 'broker.p12', keyStorePassword })).settings),
  );
  assert.match(shown, /CN=broker/);
  assert.doesNotMatch(shown, /PRIVATE|store-secret/i);
});
