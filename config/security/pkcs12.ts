import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { createRequire } from 'node:module';
import type * as Forge from 'node-forge';

// Node reads PKCS#12 only if it holds a key, and not with Java's older ciphers, so node-forge reads it.

export interface KeyStoreContents {
  readonly keys: readonly KeyObject[];
  readonly certificates: readonly X509Certificate[];
  /** The certificates that Java has marked as trusted entries, rather than as parts of a key's chain. */
  readonly trustedEntries: readonly X509Certificate[];
}

export class WrongPassword extends Error {}

const JAVA_TRUST_OID = '2.16.840.1.113894.746875.1.1';
const JAVA_TRUST = 'trustedKeyUsage';

/** Throws WrongPassword, or the library's own error for bytes that it cannot read. */
export function readPkcs12(bytes: Buffer, password: string): KeyStoreContents {
  // The library is loaded on demand, as it is large and most brokers never need it.
  const forge = createRequire(import.meta.url)('node-forge') as typeof Forge;
  const { oids } = forge.pki;
  // The library keeps only the attributes that it has a name for.
  oids[JAVA_TRUST_OID] = JAVA_TRUST;
  const bags = decrypt(forge, bytes, password).safeContents.flatMap(({ safeBags }) => safeBags);
  const derOf = (value: Forge.asn1.Asn1): Buffer => Buffer.from(forge.asn1.toDer(value).getBytes(), 'latin1');

  // The library parses RSA keys and their certificates, and leaves all others as ASN.1.
  const keyOf = ({ key, asn1 }: Forge.pkcs12.Bag): KeyObject =>
    createPrivateKey(key ? forge.pki.privateKeyToPem(key) : { key: derOf(asn1), format: 'der', type: 'pkcs8' });
  const certificateOf = ({ cert, asn1 }: Forge.pkcs12.Bag): X509Certificate =>
    new X509Certificate(derOf(cert ? reassemble(forge, cert) : asn1));
  const certificateBags = bags.filter(({ type }) => type === oids.certBag);
  return {
    keys: bags.filter(({ type }) => type !== oids.certBag).map(keyOf),
    certificates: certificateBags.map(certificateOf),
    trustedEntries: certificateBags.filter(({ attributes }) => JAVA_TRUST in attributes).map(certificateOf),
  };
}

function decrypt(forge: typeof Forge, bytes: Buffer, password: string): Forge.pkcs12.Pkcs12Pfx {
  const parse = (): Forge.asn1.Asn1 => forge.asn1.fromDer(bytes.toString('latin1'));
  try {
    return forge.pkcs12.pkcs12FromAsn1(parse(), password);
  } catch (error) {
    if (error instanceof Error && error.message.includes('MAC could not be verified')) throw new WrongPassword();
    const asUtf8 = Buffer.from(password).toString('latin1');
    if (asUtf8 === password) throw error;
    // The checksum, which has just passed, takes the password as UTF-16. Newer ciphers take it as UTF-8.
    const withoutChecksum = parse();
    withoutChecksum.value = withoutChecksum.value.slice(0, 2);
    return forge.pkcs12.pkcs12FromAsn1(withoutChecksum, asUtf8);
  }
}

/** The library would encode the signature algorithm as for RSA, so the original is copied from the signed part. */
function reassemble(forge: typeof Forge, certificate: Forge.pki.Certificate): Forge.asn1.Asn1 {
  const whole = forge.pki.certificateToAsn1(certificate);
  const [signed, , signature] = whole.value as [Forge.asn1.Asn1, unknown, Forge.asn1.Asn1];
  const algorithm = (signed.value as Forge.asn1.Asn1[]).filter(({ type }) => type === forge.asn1.Type.SEQUENCE);
  return { ...whole, value: [signed, ...algorithm.slice(0, 1), signature] };
}
