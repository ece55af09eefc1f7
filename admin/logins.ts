import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import crypt from 'unix-crypt-td-js';
import type { HttpUser } from '../model/admin-settings.js';
import { quote } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { digestPassword, isPasswordOf } from '../model/passwords.js';
import { HttpError } from './errors.js';

/** Throws an HttpError unless the request has the HTTP Basic login of one of the users. */
export function identify(request: FastifyRequest, reply: FastifyReply, users: readonly HttpUser[], log: Log): HttpUser {
  const login = readBasic(request.headers.authorization);
  // The password is tried for every user, so that the time taken does not tell which names exist.
  const user =
    login && users.filter((one) => accepts(one, login.password)).find((one) => one.userName === login.userName);
  if (user) return user;

  void reply.header('www-authenticate', 'Basic realm="Millrace", charset="UTF-8"');
  if (login === null) throw new HttpError(401, 'login-needed', 'This broker needs a user name and a password');
  log('warn', `A login has failed, over HTTP as ${quote(login.userName)}`, { peer: request.ip });
  throw new HttpError(401, 'login-failed', 'The user name or the password is wrong, or the user is no administrator');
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
