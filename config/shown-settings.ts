import type { Settings } from '../model/settings.js';

/** Settings as they may be shown: with no password, digest or key. */
export function withoutSecrets({ authentication, ...settings }: Settings): object {
  return {
    ...settings,
    authentication: authentication && {
      ...authentication,
      users: authentication.users.map(({ userName, groups }) => ({ userName, groups })),
    },
  };
}
