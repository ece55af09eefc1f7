import { isTemporary, type Destination } from '../../model/destination/destination.js';
import { covers } from '../../model/destination/wildcard.js';
import { quote, RefusedError, type Failure } from '../../model/errors.js';
import type { Authorization, Grants, Principal, Right } from '../../model/settings/security-settings.js';

const EVERYONE = '*';
const ADMINISTRATORS = 'admins';

const ACTIONS: Readonly<Record<Right, string>> = { read: 'read from', write: 'write to', admin: 'create or delete' };

/** Checks one client's rights against the authorization map. */
export class ClientPermissions {
  constructor(
    private readonly authorization: Authorization | null,
    readonly principal: Principal | null,
  ) {}

  /** A wildcard is allowed only if a single entry covers every destination that it could match. */
  allows(right: Right, destination: Destination): boolean {
    if (this.authorization === null) return true;
    const { entries, temporaryGrants } = this.authorization;
    if (isTemporary(destination)) return temporaryGrants === null || this.has(right, temporaryGrants);
    return entries.some((entry) => this.has(right, entry.grants) && covers(entry.destination, destination));
  }

  denialOf(right: Right, destination: Destination): Failure | null {
    if (this.allows(right, destination)) return null;
    const user = quote(this.principal?.userName ?? '');
    return {
      code: 'not-permitted',
      reason: `The user ${user} is not authorized to ${ACTIONS[right]} ${quote(destination)}`,
    };
  }

  /** Throws a RefusedError unless the client has the right on every destination. */
  require(right: Right, destinations: readonly Destination[]): void {
    for (const destination of destinations) {
      const refusal = this.denialOf(right, destination);
      if (refusal) throw new RefusedError(refusal.code, refusal.reason);
    }
  }

  /** On a broker without authentication, every client counts as an administrator. */
  requireAdministrator(action: string): void {
    if (this.principal === null || this.principal.groups.includes(ADMINISTRATORS)) return;
    const user = quote(this.principal.userName);
    throw new RefusedError('not-permitted', `The user ${user} has to be in the group ${ADMINISTRATORS} to ${action}`);
  }

  private has(right: Right, grants: Grants): boolean {
    return grants[right].some((group) => group === EVERYONE || this.principal?.groups.includes(group));
  }
}
