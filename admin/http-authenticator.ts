import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { quote } from '../model/errors.js';
import { HOW_TO_ADD_USERS, httpUsersOf, type HttpUser } from '../model/settings/admin-settings.js';
import { LoginThrottle, MAX_LOGIN_DELAY_MS, TOO_MANY_FAILURES } from '../model/support/login-throttle.js';
import { parseBasicAuth, findUserByLogin, type BasicLogin } from './credentials.js';
import { HttpError } from './errors.js';
import type { AdminHost } from './host.js';

/** Checks each request's HTTP Basic login. Failures are throttled separately from those on the messaging ports. */
export class HttpAuthenticator {
  private readonly throttle = new LoginThrottle();
  /** The user of each socket's last request, if its password was correct. */
  private readonly verifiedUsers = new WeakMap<Socket, string>();

  constructor(private readonly host: AdminHost) {}

  /** Rejects with an HttpError unless the request has the login of one of the users. */
  async authenticate(request: FastifyRequest, reply: FastifyReply): Promise<HttpUser> {
    const login = parseBasicAuth(request.headers.authorization);
    if (login !== null) await this.awaitThrottle(login, request, reply);
    // The users may have been reloaded meanwhile.
    const users = httpUsersOf(this.host.settings);
    const user = login && findUserByLogin(login, users);
    if (user) {
      this.verifiedUsers.set(request.socket, user.userName);
      this.host.trackLogin(request.socket, user);
      return user;
    }

    void reply.header('www-authenticate', 'Basic realm="Millrace", charset="UTF-8"');
    const advice = users.length === 0 ? `. Nobody may log in over HTTP yet; ${HOW_TO_ADD_USERS}` : '';
    if (login === null)
      throw new HttpError(401, 'login-needed', `This broker needs a user name and a password${advice}`);
    this.host.log('warn', `A login has failed, over HTTP as ${quote(login.userName)}`, { peer: request.ip });
    const reason = `The user name or the password is wrong, or the user is no administrator${advice}`;
    throw new HttpError(401, 'login-failed', reason);
  }

  private async awaitThrottle(login: BasicLogin, { socket, ip }: FastifyRequest, reply: FastifyReply): Promise<void> {
    const isPasswordCorrect = findUserByLogin(login, httpUsersOf(this.host.settings)) !== undefined;
    // A socket that has logged in skips the throttle, so that others' guesses do not delay an open console. One wrong
    // password ends the exemption, because a proxy shares its sockets among users.
    if (isPasswordCorrect && this.verifiedUsers.get(socket) === login.userName) return;
    this.verifiedUsers.delete(socket);
    const delay = this.throttle.delayOf({ ...login, address: ip ?? '', isPasswordCorrect });
    if (delay === null) {
      void reply.header('retry-after', MAX_LOGIN_DELAY_MS / 1000);
      throw new HttpError(429, 'login-throttled', TOO_MANY_FAILURES);
    }
    if (delay > 0) await sleep(delay, null, { ref: false });
  }
}
