import type { Connector } from '../../model/settings/settings.js';
import type { ElementSchema } from '../schema/schema.js';
import { AUTO_OPTIONS, OPENWIRE_OPTIONS, SOCKET_OPTIONS, STOMP_OPTIONS, WEBSOCKET_OPTIONS } from './option-groups.js';
import { TLS_OPTIONS } from './tls-options.js';

export interface Scheme {
  readonly protocol: Connector['protocol'];
  /** The name of this kind of URI in messages. */
  readonly label: string;
  readonly options: readonly ElementSchema<unknown>[];
}

const OPENWIRE: Scheme = {
  protocol: 'openwire',
  label: 'an OpenWire URI',
  options: [SOCKET_OPTIONS, OPENWIRE_OPTIONS],
};
const STOMP: Scheme = { protocol: 'stomp', label: 'a STOMP URI', options: [SOCKET_OPTIONS, STOMP_OPTIONS] };
const WEBSOCKET: Scheme = { ...STOMP, label: 'a WebSocket URI', options: [...STOMP.options, WEBSOCKET_OPTIONS] };
const AUTO: Scheme = {
  protocol: 'auto',
  label: 'an auto URI',
  options: [SOCKET_OPTIONS, OPENWIRE_OPTIONS, STOMP_OPTIONS, AUTO_OPTIONS],
};

function withTls(scheme: Scheme): Scheme {
  return { ...scheme, options: [...scheme.options, TLS_OPTIONS] };
}

export const SCHEMES: ReadonlyMap<string, Scheme> = new Map([
  ['tcp', OPENWIRE],
  ['nio', OPENWIRE],
  ['ssl', withTls(OPENWIRE)],
  ['nio+ssl', withTls(OPENWIRE)],
  ['stomp', STOMP],
  ['stomp+nio', STOMP],
  ['stomp+ssl', withTls(STOMP)],
  ['stomp+nio+ssl', withTls(STOMP)],
  ['auto', AUTO],
  ['auto+nio', AUTO],
  ['auto+ssl', withTls(AUTO)],
  ['auto+nio+ssl', withTls(AUTO)],
  ['ws', WEBSOCKET],
  ['wss', withTls(WEBSOCKET)],
]);

/** ActiveMQ's other schemes. The broker starts without such a connector, which harms no client of the others. */
export const IGNORED_SCHEME = /^((amqp|mqtt)(\+nio)?(\+ssl)?|https?|udp|multicast|vm)$/;
