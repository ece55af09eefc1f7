import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import crypt from 'unix-crypt-td-js';
import type { HttpUser } from '../model/admin-settings.js';
import type { Log } from '../model/log.js';
import { digestPassword, isPasswordOf } from '../model/passwords.js';
import { HttpError } from './errors.js';

/** From one address, within one window. */
export const MAX_FAILED_LOGINS = 100;
const WINDOW_MS = 60_000;
const MAX_ADDRESSES = 10_000;

/** Checks HTTP Basic logins, and turns away an address that keeps guessing. */
export class Logins {
  private readonly failures = new Map<string, number>();
  private windowEndsAt = 0;

  constructor(private readonly log: Log) {}

  /** Throws an HttpError unless the request comes from one of the users. */
  identify({ ip, headers }: FastifyRequest, reply: FastifyReply, users: readonly HttpUser[]): HttpUser {
    const failures = this.failuresOf(ip);
    if (failures >= MAX_FAILED_LOGINS) {
      void reply.header('retry-after', Math.ceil((this.windowEndsAt - Date.now()) / 1000));
      throw new HttpError(429, 'limit-reached', 'Too many logins from this address have failed; wait for a minute');
    }
    const login = readBasic(headers.authorization);
    const user = login && users.find((one) => one.userName === login.userName && accepts(one, login.password));
    if (user) return user;

    void reply.header('www-authenticate', 'Basic realm="Millrace", charset="UTF-8"');
    if (login === null) throw new HttpError(401, 'login-needed', 'This broker needs a user name and a password');
    this.failures.set(ip, failures + 1);
    if (failures === 0) this.log('warn', 'An HTTP login has failed', { peer: ip });
    throw new HttpError(401, 'login-failed', 'The user name or the password is wrong, or the user is no administrator');
  }

  private failuresOf(address: string): number {
    if (Date.now() >= this.windowEndsAt || this.failures.size >= MAX_ADDRESSES) {
      this.failures.clear();
      this.windowEndsAt = Date.now() + WINDOW_MS;
    }
    return this.failures.get(address) ?? 0;
  }
}

/** Browsers and curl send UTF-8; older Java and Python clients send Latin-1. */
function readBasic(header = ''): { readonly userName: string; readonly password: string } | null {
  const bytes = Buffer.from(/^Basic +(\S+)$/i.exec(header)?.[1] ?? '', 'base64');
  const text = bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
  const colon = text.indexOf(':');
  return colon < 0 ? null : { userName: text.slice(0, colon), password: text.slice(colon + 1) };
}

function accepts({ credential: { form, value } }: HttpUser, password: string): boolean {
  if (form === 'digest') return isPasswordOf(value, password);
  // Jetty hashes Latin-1, with a question mark for what that lacks.
  const hash =
    form === 'md5'
      ? createHash('md5')
          .update(password.replaceAll(/[\u{100}-\u{10ffff}]/gu, '?'), 'latin1')
          .digest('hex')
      : crypt(password.slice(0, 8), value.slice(0, 2));
  return isPasswordOf(digestPassword(value), hash);
}
