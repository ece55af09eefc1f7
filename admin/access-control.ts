import type { FastifyRequest } from 'fastify';
import { httpNeedsLogin } from '../model/settings/admin-settings.js';
import { quote } from '../model/errors.js';
import { isLoopback } from '../model/support/loopback.js';
import type { UserView } from '../model/admin/views.js';
import type { App } from './app-type.js';
import { HttpError } from './errors.js';
import type { AdminHost } from './host.js';
import { HttpAuthenticator } from './http-authenticator.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Without it, a route needs a login, and one that may change things unless its method is GET or HEAD. */
    readonly access?: 'public' | 'jolokia' | 'change';
  }

  interface FastifyRequest {
    /** Null where no login is needed. */
    user: UserView | null;
  }
}

/** A route may set others in their place. */
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

/** Decides who may ask, before any body is read. It covers every route, and paths that have none. */
export function addAccessControl(app: App, host: AdminHost): void {
  const logins = new HttpAuthenticator(host);
  app.decorateRequest('user', null);
  app.addHook('onRequest', async (request, reply) => {
    void reply.headers(HEADERS);
    const { access } = request.routeOptions.config;
    refuseOtherPages(request);
    if (!httpNeedsLogin(host.settings)) return refuseOtherHosts(request);
    if (access === 'public') return;
    const { userName, mayChange } = await logins.authenticate(request, reply);
    request.user = { userName, mayChange };
    const onlyReads = access === 'jolokia' || request.method === 'GET' || request.method === 'HEAD';
    if ((access === 'change' || !onlyReads) && !mayChange) {
      throw new HttpError(403, 'not-permitted', `${quote(userName)} lacks the role admin, and so may only look`);
    }
  });
}

/** A browser sends the operator's password along with any page's requests, so a login is no defence here. */
function refuseOtherPages(request: FastifyRequest): void {
  const { origin, 'sec-fetch-site': site, 'sec-fetch-mode': mode } = request.headers;
  if (origin !== undefined && !isOwnOrigin(origin, request)) {
    throw new HttpError(403, 'origin-foreign', `The origin ${quote(origin)} is not this broker's`);
  }
  // Images, scripts and links come without an origin. Only a link to the console is welcome.
  const isLink = mode === 'navigate' && !request.routeOptions.url?.startsWith('/api');
  if ((site === 'cross-site' || site === 'same-site') && !isLink) {
    throw new HttpError(403, 'origin-foreign', 'Pages of other sites may not use this broker');
  }
}

/** The scheme is left out: a proxy may have taken TLS off, and KEDA says `http` whatever it uses. */
function isOwnOrigin(origin: string, request: FastifyRequest): boolean {
  const page = URL.parse(origin.includes('://') ? origin : `http://${origin}`);
  const own = page && URL.parse(`${page.protocol}//${request.host}`);
  if (!page || !own) return false;
  if (page.host === own.host) return true;
  // ActiveMQ's Jolokia demands some origin, so scripts make one up, most often `http://localhost`.
  const isMadeUp = page.port === '' && (page.hostname === own.hostname || namesLoopback(page));
  return isMadeUp && request.routeOptions.config.access === 'jolokia';
}

/** Another site can point its own name at 127.0.0.1, and its pages then have the same origin as the console. */
function refuseOtherHosts({ host }: FastifyRequest): void {
  const url = URL.parse(`http://${host}`);
  if (host === '' || (url !== null && namesLoopback(url))) return;
  throw new HttpError(403, 'host-foreign', `Without users, HTTP answers to localhost only, and not to ${quote(host)}`);
}

function namesLoopback({ hostname }: URL): boolean {
  return isLoopback(hostname.replace(/^\[|\]$/g, ''));
}
