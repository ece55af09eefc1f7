import { createSecureContext } from 'node:tls';
import { messageOf } from '../../model/errors.js';
import type { SslContext } from '../../model/settings/settings.js';
import { readElement } from '../schema/reader.js';
import { element, optional, type ElementSchema, type ElementContext } from '../schema/schema.js';
import { readKeyStore, readRevocationLists, readTrustStore } from './key-stores.js';
import { InvalidSetting, oneOfWords, secret, text, nonEmptyText, type Warn } from '../schema/value-types.js';
import { newElement } from '../xml/parse-xml.js';

/** Other types, such as PKCS11, are not files. */
const storeType = oneOfWords('pkcs12', 'pem', 'jks', 'jceks');

/** Null if it has no key store, and so is of no use to a connector. */
export const SSL_CONTEXT: ElementSchema<SslContext | null> = element({
  name: 'sslContext',
  about: 'The certificates of the TLS connectors, in PKCS#12 or PEM. See [security.md](../guides/security.md#tls).',
  settings: {
    keyStore: optional(nonEmptyText, "The file with the broker's key and its certificates"),
    keyStorePassword: optional(secret, "That file's password"),
    keyStoreKeyPassword: optional(secret, 'Stands in for it where it is not given'),
    keyStoreType: optional(storeType, "Only checked: the file's contents decide"),
    trustStore: optional(nonEmptyText, "The file with clients' certificates, or those of their issuers"),
    trustStorePassword: optional(secret, "That file's password"),
    trustStoreType: optional(storeType, "Only checked: the file's contents decide"),
    crlPath: optional(nonEmptyText, 'The file with the revocation lists of those issuers'),
  },
  noEffect: {
    protocol: text,
    provider: text,
    keyStoreAlgorithm: text,
    trustStoreAlgorithm: text,
    secureRandomAlgorithm: text,
  },
  build(values, source) {
    const identity = readFile('keyStore', values.keyStore, source, (path, warn) => {
      const password = values.keyStorePassword ?? values.keyStoreKeyPassword;
      const { key, chain } = readKeyStore({ path, password, passwordName: 'keyStorePassword' }, warn);
      const privateKey = key.export({ type: 'pkcs8', format: 'pem' }).toString();
      const certificateChain = chain.map(String);
      tryOut({ key: privateKey, cert: certificateChain.join('') });
      return { privateKey, certificateChain };
    });
    const trusted = readFile('trustStore', values.trustStore, source, (path) =>
      readTrustStore({ path, password: values.trustStorePassword, passwordName: 'trustStorePassword' }).map(String),
    );
    const revoked = readFile('crlPath', values.crlPath, source, (path) => {
      const crl = readRevocationLists(path);
      tryOut({ crl });
      return crl;
    });
    if (identity === undefined || trusted === undefined || revoked === undefined) return undefined;
    return identity && { ...identity, trustedCertificates: trusted ?? [], revocationLists: revoked ?? [] };
  },
});

/** With no `<sslContext>`, ActiveMQ takes Java's `javax.net.ssl.` properties. Problems are reported at `line`. */
export function sslContextFromProperties(line: number, source: ElementContext): SslContext | null | undefined {
  const standIn = newElement(SSL_CONTEXT.name, line);
  for (const name of Object.keys(SSL_CONTEXT.settings)) {
    const value = source.installation.properties.get(`javax.net.ssl.${name}`);
    if (value !== undefined) standIn.attributes.push({ name, line, value });
  }
  return readElement(SSL_CONTEXT, standIn, source);
}

/** Null if no file is named, and undefined if a problem has been reported. */
function readFile<T>(
  name: string,
  resource: string | null,
  { element: written, findings, installation }: ElementContext,
  read: (path: string, warn: Warn) => T,
): T | null | undefined {
  if (resource === null) return null;
  const line = written.attributes.find((given) => given.name === name)?.line ?? written.line;
  const path = installation.locate(resource);
  const subject = `the ${name} ${JSON.stringify(path)}`;
  try {
    return read(path, (warning) => findings.warn(line, `${subject} ${warning}`));
  } catch (error) {
    if (!(error instanceof InvalidSetting)) throw error;
    findings.problem(line, `${subject} ${error.message}`);
    return undefined;
  }
}

/** What OpenSSL will not take, such as a key that is too short, is better found here than on a worker. */
function tryOut(options: Parameters<typeof createSecureContext>[0]): void {
  try {
    createSecureContext(options);
  } catch (error) {
    throw new InvalidSetting(`is of no use for TLS (${messageOf(error)}); make a new one`);
  }
}
