import { digestPassword, isPasswordOf } from '../model/passwords.js';
import type { Account, Authentication, Principal } from '../model/security-settings.js';

/** Null where the client gave none. */
export interface Credentials {
  readonly userName: string | null;
  readonly password: string | null;
}

/** Where the broker asks no proof and the client gives no name, there is no principal. */
export type Admission = { readonly principal?: Principal };

/** An unknown user's password is compared with this, so that the time taken does not tell which users exist. */
const STAND_IN_DIGEST = digestPassword('');

/** Who may log in. */
export class Accounts {
  /** Null lets everyone in. */
  private byName: ReadonlyMap<string, Account> | null = null;
  private anonymous: Principal | null = null;

  constructor(authentication: Authentication | null) {
    this.replace(authentication);
  }

  /** A client gets in without knowing any password. */
  get admitsStrangers(): boolean {
    return this.byName === null || this.anonymous !== null;
  }

  /** Clients that have logged in stay who they are. */
  replace(authentication: Authentication | null): void {
    this.byName = authentication && new Map(authentication.users.map((user) => [user.userName, user]));
    this.anonymous = authentication?.anonymous ?? null;
  }

  /** Null if the client is refused. */
  admit({ userName, password }: Credentials): Admission | null {
    if (this.byName === null) return userName === null ? {} : { principal: { userName, groups: [] } };
    if (userName === null && password === null) return this.anonymous && { principal: this.anonymous };
    const account = userName === null ? undefined : this.byName.get(userName);
    const matches = isPasswordOf(account?.passwordDigest ?? STAND_IN_DIGEST, password ?? '');
    if (!matches || account === undefined || password === null) return null;
    return { principal: { userName: account.userName, groups: account.groups } };
  }
}
