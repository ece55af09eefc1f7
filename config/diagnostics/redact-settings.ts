import { X509Certificate } from 'node:crypto';
import { httpNeedsLogin } from '../../model/settings/admin-settings.js';
import type { Settings } from '../../model/settings/settings.js';

/** Returns the settings without passwords, digests or keys, so that they can be shown. */
export function redactSettings({ authentication, sslContext, realmUsers, ...settings }: Settings): object {
  return {
    ...settings,
    database: settings.database && { ...settings.database, password: undefined, sslPassword: undefined },
    realmUsers: (realmUsers ?? []).map(({ userName, mayChange }) => ({ userName, mayChange })),
    httpNeedsLogin: httpNeedsLogin({ authentication, realmUsers }),
    sslContext: sslContext && {
      certificateChain: sslContext.certificateChain.map(describe),
      trustedCertificates: sslContext.trustedCertificates.map(describe),
      revocationLists: sslContext.revocationLists.length,
    },
    authentication: authentication && {
      ...authentication,
      users: authentication.users.map(({ userName, groups }) => ({ userName, groups })),
    },
  };
}

function describe(pem: string): object {
  const { subject, validTo, fingerprint256 } = new X509Certificate(pem);
  return { subject, validTo, fingerprint256 };
}
