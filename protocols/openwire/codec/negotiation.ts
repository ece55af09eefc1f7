// Each side sends an offer and works out the same settings from the two; nothing confirms them.
import { MalformedError, quote } from '../../../model/errors.js';
import { decodePrimitiveMap, encodePrimitiveMap, type Primitive } from '../../../model/message/primitives.js';
import type { WireFormatInfo } from './commands.js';
import { NEWEST_VERSION, type WireSettings } from './wire-settings.js';

const MAGIC = 'ActiveMQ';
/** The size that is used when the agreed cache size is 0. */
const DEFAULT_CACHE_SIZE = 16_383;

type Offer = ReadonlyMap<string, Primitive>;

export function wireFormatInfoOf(offer: WireSettings, provider: { name: string; version: string }): WireFormatInfo {
  const properties = new Map<string, Primitive>([
    ['TightEncodingEnabled', { type: 'boolean', value: offer.tight }],
    ['CacheEnabled', { type: 'boolean', value: offer.cache }],
    ['CacheSize', { type: 'int', value: offer.cacheSize }],
    ['StackTraceEnabled', { type: 'boolean', value: offer.stackTraces }],
    ['SizePrefixDisabled', { type: 'boolean', value: !offer.sizePrefix }],
    ['TcpNoDelayEnabled', { type: 'boolean', value: offer.tcpNoDelay }],
    ['MaxInactivityDuration', longOf(offer.maxInactivityDuration)],
    ['MaxInactivityDurationInitalDelay', longOf(offer.maxInactivityInitialDelay)],
    ['MaxFrameSize', longOf(offer.maxFrameSize)],
    ['MaxFrameSizeEnabled', { type: 'boolean', value: true }],
    ['ProviderName', { type: 'string', value: provider.name }],
    ['ProviderVersion', { type: 'string', value: provider.version }],
    ['PlatformDetails', { type: 'string', value: 'Node.js' }],
  ]);
  return {
    kind: 'WireFormatInfo',
    magic: Buffer.from(MAGIC),
    version: Math.min(offer.version, NEWEST_VERSION),
    properties: encodePrimitiveMap(properties),
  };
}

export function negotiate(ours: WireSettings, theirs: WireFormatInfo): WireSettings {
  const magic = theirs.magic.toString('latin1');
  if (magic !== MAGIC) throw new MalformedError(`The WireFormatInfo has the magic ${quote(magic)}, not "${MAGIC}"`);
  if (theirs.version < 1) throw new MalformedError(`The WireFormatInfo has the version ${theirs.version}, below 1`);
  const offer: Offer = (theirs.properties && decodePrimitiveMap(theirs.properties)) ?? new Map();

  const cache = flag(offer, 'CacheEnabled') && ours.cache;
  const cacheSize = Math.min(ours.cacheSize, number(offer, 'CacheSize', 'int'));
  if (cache && cacheSize < 0) throw new MalformedError(`The WireFormatInfo has a CacheSize of ${cacheSize}`);
  const frameSizes = [ours.maxFrameSize, number(offer, 'MaxFrameSize', 'long')].filter((size) => size > 0);
  return {
    version: Math.min(ours.version, theirs.version, NEWEST_VERSION),
    tight: flag(offer, 'TightEncodingEnabled') && ours.tight,
    cache,
    cacheSize: cacheSize === 0 ? DEFAULT_CACHE_SIZE : cacheSize,
    stackTraces: flag(offer, 'StackTraceEnabled') && ours.stackTraces,
    sizePrefix: !flag(offer, 'SizePrefixDisabled') || ours.sizePrefix,
    tcpNoDelay: flag(offer, 'TcpNoDelayEnabled') && ours.tcpNoDelay,
    maxInactivityDuration: duration(offer, 'MaxInactivityDuration', ours.maxInactivityDuration),
    maxInactivityInitialDelay: duration(offer, 'MaxInactivityDurationInitalDelay', ours.maxInactivityInitialDelay),
    maxFrameSize: Math.min(...frameSizes, Number.MAX_SAFE_INTEGER),
  };
}

/** The peer's product name. Old clients and brokers send none. */
export function providerOf({ properties }: WireFormatInfo): string | null {
  const name = (properties && decodePrimitiveMap(properties))?.get('ProviderName');
  return name?.type === 'string' ? name.value : null;
}

/** Clamps the value, because neither Infinity nor Java's largest long, once rounded to a number, fits a long. */
function longOf(value: number): Primitive {
  return { type: 'long', value: BigInt(Math.min(value, Number.MAX_SAFE_INTEGER)) };
}

function flag(offer: Offer, name: string): boolean {
  return property(offer, name, 'boolean') === true;
}

function number(offer: Offer, name: string, type: 'int' | 'long'): number {
  return Number(property(offer, name, type) ?? 0);
}

function duration(offer: Offer, name: string, ours: number): number {
  return Math.max(0, Math.min(ours, number(offer, name, 'long')));
}

function property(offer: Offer, name: string, type: Primitive['type']): Primitive['value'] {
  const found = offer.get(name);
  if (found === undefined || found.type === 'null') return null;
  if (found.type !== type) {
    throw new MalformedError(`The WireFormatInfo's ${name} has the type ${found.type}, not ${type}`);
  }
  return found.value;
}
