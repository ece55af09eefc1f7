// No error here repeats a part of the URL that could belong to a password.
import type { WireSettings } from '../../protocols/openwire/codec/wire-settings.js';
import type { ConnectOptions } from '../api/options.js';
import { UsageError } from '../errors.js';
import { invalidOption, withOverrides } from './checks.js';
import { parseQuery, readQuery, unescape } from './query.js';
import {
  ADDRESS_RULES,
  FAILOVER_DEFAULTS,
  FAILOVER_RULES,
  WIRE_FORMAT_DEFAULTS,
  type FailoverQuery,
  type FailoverSettings,
  type JmsQuery,
  type TransportQuery,
} from './url-options.js';

const SUBJECT = 'the URL';
const DEFAULT_CONNECTION_TIMEOUT_MS = 30_000;
const MAX_URL_CHARACTERS = 65_536;

const TRANSPORTS = new Map<string, BrokerAddress['transport']>([
  ['tcp', 'tcp'],
  ['nio', 'tcp'],
  ['ssl', 'tls'],
  ['nio+ssl', 'tls'],
  ['vm', 'vm'],
]);

export interface BrokerAddress {
  readonly transport: 'tcp' | 'tls' | 'vm';
  /** For `vm`, the broker's name. */
  readonly host: string;
  readonly port: number;
  /** The address without credentials or options, for error messages. */
  readonly label: string;
  readonly connectionTimeout: number;
  readonly keepAlive: boolean;
  readonly verifyHostName: boolean;
  readonly offer: WireSettings;
}

export interface BrokerUrl {
  readonly addresses: readonly BrokerAddress[];
  readonly failover: FailoverSettings | null;
  /** The addresses that `priorityBackup` goes back to. */
  readonly preferred: readonly BrokerAddress[];
  /** The connection options in the URL, least specific first. */
  readonly levels: readonly ConnectOptions[];
}

export function parseUrl(text: unknown): BrokerUrl {
  if (typeof text !== 'string' || text.length > MAX_URL_CHARACTERS) {
    throw invalidUrl(`must be a string of at most ${MAX_URL_CHARACTERS} characters, such as tcp://localhost:61616`);
  }
  const url = text.trim();
  const mayHoldSecret = /password|@/i.test(url);
  if (/^failover:/i.test(url)) return parseFailover(url.replace(/^failover:\s*(\/\/)?/i, ''), mayHoldSecret);
  const { address, levels } = parseAddress(url, {}, mayHoldSecret);
  return { addresses: [address], failover: null, preferred: [], levels };
}

function parseFailover(rest: string, mayHoldSecret: boolean): BrokerUrl {
  const [, list, query = ''] =
    (rest.startsWith('(') ? /^\((.*?)\)\s*(?:\?(.*))?$/s : /^(.*?)(?:\?(.*))?$/s).exec(rest) ?? [];
  const parts = list?.split(',').filter((part) => part.trim() !== '') ?? [];
  if (parts.length === 0) throw invalidUrl('must have the form failover:(tcp://a:61616,tcp://b:61616)?options');

  const options = readQuery<FailoverQuery>(parseQuery(query, SUBJECT), FAILOVER_RULES, SUBJECT, mayHoldSecret);
  const failover = withOverrides(FAILOVER_DEFAULTS, { backOffMultiplier: options.reconnectDelayExponent }, options);
  const parsed = parts.map((part) => parseAddress(part.trim(), options.nested ?? {}, mayHoldSecret));
  const addresses = parsed.map(({ address }) => address);
  const levels = parsed.flatMap((part) => part.levels);
  if (new Set(levels.map((level) => JSON.stringify(level)).filter((level) => level !== '{}')).size > 1) {
    throw invalidOption('Credentials and jms. options hold for all addresses; give them once, after the parentheses');
  }
  return { addresses, failover, preferred: preferredOf(addresses, failover), levels: [...levels, levelOf(options)] };
}

function preferredOf(addresses: BrokerAddress[], { priorityBackup, priorityURIs }: FailoverSettings): BrokerAddress[] {
  if (!priorityBackup) return [];
  if (priorityURIs === '') return addresses.slice(0, 1);
  return priorityURIs.split(',').map((uri) => {
    const { label } = parseAddress(uri.trim(), {}, true).address;
    const address = addresses.find((candidate) => candidate.label === label);
    if (address === undefined) throw invalidOption('Each of priorityURIs must be among the addresses of the URL');
    return address;
  });
}

function parseAddress(
  text: string,
  nested: TransportQuery,
  mayHoldSecret: boolean,
): { address: BrokerAddress; levels: ConnectOptions[] } {
  const [, scheme = '', authority = '', query = ''] = /^([a-z+]+):\/\/([^?]*)(?:\?(.*))?$/is.exec(text) ?? [];
  const transport = TRANSPORTS.get(scheme.toLowerCase());
  if (transport === undefined) throw invalidUrl('must begin with tcp://, ssl://, vm:// or failover:');

  const own = readQuery<TransportQuery & JmsQuery>(parseQuery(query, SUBJECT), ADDRESS_RULES, SUBJECT, mayHoldSecret);
  const options = { ...nested, ...own, wireFormat: { ...nested.wireFormat, ...own.wireFormat } };
  const at = authority.lastIndexOf('@');
  const hostPart = authority.slice(at + 1).replace(/\/$/, '');
  const address: BrokerAddress = {
    transport,
    ...(transport === 'vm' ? { host: brokerNameOf(hostPart), port: 0 } : hostAndPortOf(hostPart)),
    label: `${scheme.toLowerCase()}://${hostPart}`,
    connectionTimeout: options.connectionTimeout ?? DEFAULT_CONNECTION_TIMEOUT_MS,
    keepAlive: options.keepAlive ?? false,
    verifyHostName: options.socket?.verifyHostName ?? options.verifyHostName ?? true,
    offer: offerOf(options, transport !== 'vm' && options.useInactivityMonitor !== false),
  };
  return { address, levels: [{ ...(at >= 0 && credentialsOf(authority.slice(0, at))), ...levelOf(own) }] };
}

function brokerNameOf(hostPart: string): string {
  if (hostPart === '') throw invalidUrl('must name a broker after vm://');
  return unescape(hostPart, SUBJECT);
}

function hostAndPortOf(hostPart: string): { host: string; port: number } {
  const [, ipv6, name, digits] = /^(?:\[([^\]]+)\]|([^\s:/]+)):(\d{1,5})$/.exec(hostPart) ?? [];
  const host = ipv6 ?? name;
  const port = Number(digits);
  if (host === undefined || port < 1 || port > 0xffff) {
    throw invalidUrl('must have a host and a port from 1 to 65535, as in tcp://localhost:61616');
  }
  return { host, port };
}

function credentialsOf(userInfo: string): ConnectOptions {
  const [username = '', ...password] = userInfo.split(':');
  return { username: unescape(username, SUBJECT), password: unescape(password.join(':'), SUBJECT) };
}

function levelOf({ jms: { userName, clientID, ...options } = {} }: JmsQuery): ConnectOptions {
  return { ...options, ...(userName && { username: userName }), ...(clientID && { clientId: clientID }) };
}

function offerOf({ wireFormat, tcpNoDelay }: TransportQuery, checksInactivity: boolean): WireSettings {
  const format = withOverrides(WIRE_FORMAT_DEFAULTS, { tcpNoDelayEnabled: tcpNoDelay }, wireFormat);
  return {
    version: format.version,
    tight: format.tightEncodingEnabled,
    cache: format.cacheEnabled,
    cacheSize: format.cacheSize,
    stackTraces: format.stackTraceEnabled,
    sizePrefix: !format.sizePrefixDisabled,
    tcpNoDelay: format.tcpNoDelayEnabled,
    maxInactivityDuration: checksInactivity ? format.maxInactivityDuration : 0,
    maxInactivityInitialDelay: format.maxInactivityDurationInitalDelay,
    maxFrameSize: format.maxFrameSize,
  };
}

function invalidUrl(problem: string): UsageError {
  return new UsageError('url-invalid', `The URL ${problem}`);
}
