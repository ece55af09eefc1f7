import type { Destination } from '../destination/destination.js';

export interface SecuritySettings {
  /** Null lets everyone in. */
  readonly authentication: Authentication | null;
  /** Null lets everyone do everything. Never given without `authentication`. */
  readonly authorization: Authorization | null;
  /** Sets each message's JMSXUserID to the name under which its sender logged in. */
  readonly populateJMSXUserID: boolean;
}

export interface Principal {
  readonly userName: string;
  readonly groups: readonly string[];
}

export interface Authentication {
  readonly users: readonly Account[];
  /** The identity of a client that gives neither name nor password. Null refuses such a client. */
  readonly anonymous: Principal | null;
}

export interface Account extends Principal {
  /** The result of `digestPassword`. The password itself is not kept. */
  readonly passwordDigest: string;
}

export type Right = 'read' | 'write' | 'admin';

/** For each right, the groups that have it. `*` stands for everyone. */
export type Grants = Readonly<Record<Right, readonly string[]>>;

export interface Authorization {
  /** Names or patterns of queues and topics. A client has the rights of all entries that match. */
  readonly entries: readonly { readonly destination: Destination; readonly grants: Grants }[];
  /** Null leaves temporary destinations open to everyone. */
  readonly temporaryGrants: Grants | null;
}
