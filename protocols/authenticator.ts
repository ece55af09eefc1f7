import { quote } from '../model/errors.js';
import type { LoginThrottle } from '../model/support/login-throttle.js';
import { digestPassword, isPasswordOf } from '../model/support/passwords.js';
import type { Account, Authentication, Principal } from '../model/settings/security-settings.js';

/** Null where the client gave none. */
export interface Credentials {
  readonly userName: string | null;
  readonly password: string | null;
}

/** What a client got in by, so that it can be judged again after a reload. */
export interface Login {
  /** Where the broker asks no proof and the client gives no name, there is none. */
  readonly principal?: Principal;
  /** Null where it proved no password. */
  readonly passwordDigest: string | null;
}

/** The ways in which the client's credentials can be read, from the most literal to the most decoded. */
export type CredentialCandidates = readonly [Credentials, ...Credentials[]];

/** An unknown user's password is compared with this, so that the time taken does not tell which users exist. */
const DUMMY_DIGEST = digestPassword('');

/** Who may log in. */
export class Authenticator {
  /** Null lets everyone in. */
  private byName: ReadonlyMap<string, Account> | null = null;
  private anonymous: Principal | null = null;

  /** Without a throttle no login is delayed, which suits only a broker that has no ports. */
  constructor(
    authentication: Authentication | null,
    private readonly throttle: LoginThrottle | null = null,
  ) {
    this.replace(authentication);
  }

  /** A client gets in without knowing any password. */
  get allowsAnonymous(): boolean {
    return this.byName === null || this.anonymous !== null;
  }

  replace(authentication: Authentication | null): void {
    this.byName = authentication && new Map(authentication.users.map((user) => [user.userName, user]));
    this.anonymous = authentication?.anonymous ?? null;
  }

  /** Null if the client is refused. */
  authenticate(readings: CredentialCandidates): Login | null {
    return readings.map((credentials) => this.check(credentials)).find((login) => login !== null) ?? null;
  }

  /** Counts an attempt, and gives the milliseconds until its client may hear the outcome. Null turns it away unheard. */
  delayOf(readings: CredentialCandidates, address: string): number | null {
    if (this.throttle === null) return 0;
    const login = this.authenticate(readings);
    if (login?.passwordDigest === null) return 0;
    // Decoded, so that the many ways to escape one name count as one.
    const { userName } = readings.at(-1) ?? readings[0];
    return this.throttle.delayOf({
      address,
      userName,
      password: readings[0].password,
      isPasswordCorrect: login !== null,
    });
  }

  /** Why an earlier login no longer stands, or null if it does. A group that has been gained waits for the next. */
  revocationReason({ principal, passwordDigest }: Login): string | null {
    if (this.byName === null) return null;
    const userName = principal?.userName;
    const user = quote(userName ?? '');
    let now: Principal;
    if (passwordDigest === null) {
      if (this.anonymous === null || this.anonymous.userName !== userName) return 'The client now has to log in';
      now = this.anonymous;
    } else {
      const account = this.byName.get(userName ?? '');
      if (account === undefined) return `The user ${user} has been removed`;
      if (account.passwordDigest !== passwordDigest) return `The password of the user ${user} has changed`;
      now = account;
    }
    const lost = principal?.groups.find((group) => !now.groups.includes(group));
    return lost === undefined ? null : `The user ${user} is no longer in the group ${quote(lost)}`;
  }

  private check({ userName, password }: Credentials): Login | null {
    if (this.byName === null) {
      return { ...(userName !== null && { principal: { userName, groups: [] } }), passwordDigest: null };
    }
    if (userName === null && password === null) {
      return this.anonymous && { principal: this.anonymous, passwordDigest: null };
    }
    const account = userName === null ? undefined : this.byName.get(userName);
    const matches = isPasswordOf(account?.passwordDigest ?? DUMMY_DIGEST, password ?? '');
    if (!matches || account === undefined || password === null) return null;
    const { passwordDigest, ...principal } = account;
    return { principal, passwordDigest };
  }
}
