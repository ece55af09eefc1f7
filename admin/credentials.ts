import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import crypt from 'unix-crypt-td-js';
import type { HttpUser } from '../model/settings/admin-settings.js';
import { digestPassword, isPasswordOf } from '../model/support/passwords.js';

export interface BasicLogin {
  readonly userName: string;
  readonly password: string;
}

export function findUserByLogin({ userName, password }: BasicLogin, users: readonly HttpUser[]): HttpUser | undefined {
  // The password is tried for every user, so that the time taken does not tell which names exist.
  return users.filter((user) => accepts(user, password)).find((user) => user.userName === userName);
}

/** Browsers and curl send UTF-8; older Java and Python clients send Latin-1. */
export function parseBasicAuth(header = ''): BasicLogin | null {
  const bytes = Buffer.from(/^Basic +(\S+)$/i.exec(header)?.[1] ?? '', 'base64');
  const text = bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
  const colon = text.indexOf(':');
  return colon < 0 ? null : { userName: text.slice(0, colon), password: text.slice(colon + 1) };
}

function accepts({ credential: { form, value } }: HttpUser, password: string): boolean {
  if (form === 'digest') return isPasswordOf(value, password);
  // Jetty hashes the password as Latin-1, with a question mark for each character outside that set.
  const hash =
    form === 'md5'
      ? createHash('md5')
          .update(password.replaceAll(/[\u{100}-\u{10ffff}]/gu, '?'), 'latin1')
          .digest('hex')
      : crypt(password.slice(0, 8), value.slice(0, 2));
  return isPasswordOf(digestPassword(value), hash);
}
