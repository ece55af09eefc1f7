import { DatabaseError } from 'pg';
import { messageOf, StartupError } from '../../model/errors.js';
import { describeDatabase, type DatabaseAddress } from '../../model/settings/database-settings.js';
import type { Log } from '../../model/support/log.js';

/** The connection, a conflict, a timeout, a shutdown, too many connections, or a primary that has become a replica. */
const TRANSIENT_STATES = /^(08|40|57|25P0[34]|25006|53300|55P03)/;
const STARTING_UP = '57P03';
const NOT_ALLOWED = '28000';
const UNKNOWN_ISSUER = "name the PEM file of its issuer in the URL's sslrootcert";

const ADVICE: Readonly<Record<string, string>> = {
  '28P01': 'check the user and the password',
  [NOT_ALLOWED]: "check the user, sslmode and the server's pg_hba.conf",
  '3D000': 'create the database, or correct its name',
  '3F000': 'create the schema and grant the user USAGE and CREATE on it, or correct currentSchema',
  '42501':
    'the user needs CREATE on the schema at first, all rights on the tables millrace_*, and pg_terminate_backend',
  ECONNREFUSED: 'check the host and the port, and that the server runs',
  ENOTFOUND: 'check the name of the host',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNKNOWN_ISSUER,
  SELF_SIGNED_CERT_IN_CHAIN: UNKNOWN_ISSUER,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNKNOWN_ISSUER,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNKNOWN_ISSUER,
};

/** Whether a retry may succeed. An error that the server did not send is a network error. */
export function isTransient(error: unknown): boolean {
  return !(error instanceof DatabaseError) || TRANSIENT_STATES.test(error.code ?? '');
}

export function isStartingUp(error: unknown): boolean {
  return codeOf(error) === STARTING_UP;
}

/** Whether the server's access rules refused the connection. The rules can depend on the use of TLS. */
export function isAccessDenied(error: unknown): boolean {
  return codeOf(error) === NOT_ALLOWED;
}

export function describeDatabaseError(error: unknown): string {
  // A host with several addresses fails with an AggregateError, whose own message is empty.
  if (error instanceof AggregateError) return [...new Set(error.errors.map(describeDatabaseError))].join('; ');
  const message = messageOf(error);
  return message.includes('client password must be a') ? 'it asks for a password, and none is given' : message;
}

export function toStartupError(address: DatabaseAddress, error: unknown): StartupError {
  if (error instanceof StartupError) return error;
  const advice = ADVICE[codeOf(error)];
  const reason = advice === undefined ? describeDatabaseError(error) : `${describeDatabaseError(error)}; ${advice}`;
  return new StartupError(`The store in ${describeDatabase(address)} cannot be opened: ${reason}`, { cause: error });
}

function codeOf(error: unknown): string {
  if (error instanceof AggregateError) return codeOf(error.errors[0]);
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** Logs each reason of an outage once, however often the attempt is made, and then its end. */
export class OutageLog {
  private readonly reasons = new Set<string>();

  constructor(
    private readonly log: Log,
    private readonly failing: string,
    private readonly working: string,
  ) {}

  failed(error: unknown): void {
    const reason = describeDatabaseError(error);
    if (!this.reasons.has(reason)) this.log('warn', `${this.failing}: ${reason}`);
    this.reasons.add(reason);
  }

  succeeded(): void {
    if (this.reasons.size > 0) this.log('info', this.working);
    this.reasons.clear();
  }
}
