import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type ConnectionOptions } from 'node:tls';
import { ROOT } from '../package/root.js';

/** The password of every protected file in tests/certificates. */
export const STORE_PASSWORD = 'store-secret';

export function certificateFile(name: string) {
  return join(ROOT, 'tests', 'certificates', name);
}

/** Names of files are taken from tests/certificates. */
export function sslContext(attributes: Record<string, string> = { keyStore: 'broker.pem', trustStore: 'root.crt' }) {
  const written = Object.entries(attributes).map(
    ([name, value]) =>
      `${name}="${/(Store|Path)$/.test(name) && !value.includes('/') ? certificateFile(value) : value}"`,
  );
  return `<sslContext><sslContext ${written.join('\n')}/></sslContext>`;
}

/** Trusts the test root, and presents the certificate in `identity`, if any. */
export function clientTls(identity?: string): ConnectionOptions {
  const own = identity === undefined ? undefined : readFileSync(certificateFile(identity));
  return { ca: readFileSync(certificateFile('root.crt')), key: own, cert: own };
}

export function tlsSocket(port: number, options = clientTls()) {
  return connect({ host: '127.0.0.1', port, ...options });
}
