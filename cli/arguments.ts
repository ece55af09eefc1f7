// Parsers and options that several commands share. Every command loads this, so it imports little.
import { InvalidArgumentError, Option } from 'commander';
import type { PropertyValue } from '../client/index.js';
import { isQueue, parseDestinations, type Destination } from '../model/destination/destination.js';
import { RefusedError } from '../model/errors.js';

const UNITS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** A timer cannot be set for longer than 24.8 days. */
const MAX_WAIT_DAYS = 24;

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\s*\d+\s*$/.test(text) ? Number(text) : NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `, ${min} or more` : ` from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be a whole number${range}.`);
  };
}

/** Returns milliseconds. A bare number is refused, since it means milliseconds in JMS but seconds in a shell. */
export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,10}(?:\.\d+)?)\s*(ms|s|m|h|d)$/.exec(text.trim().toLowerCase()) ?? [];
  const milliseconds = Math.round(Number(amount) * (UNITS[unit] ?? NaN));
  if (milliseconds >= 1) return milliseconds;
  throw new InvalidArgumentError('It must be a time above 0 with its unit, such as 500ms, 30s, 5m, 2h or 1d.');
}

export function parseWait(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds <= parseDuration(`${MAX_WAIT_DAYS}d`)) return milliseconds;
  throw new InvalidArgumentError(`It may be at most ${MAX_WAIT_DAYS}d.`);
}

/** An empty variable in a script must not turn "these messages" into "all". */
export function parseText(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It must not be empty.');
  return text;
}

export function parseDestination(text: string): Destination {
  // Text after "?" would be parsed as destination options, so `purge order?` would empty `order`.
  if (text.includes('?')) throw new InvalidArgumentError('It must be a name without "?".');
  try {
    const [destination, ...others] = parseDestinations('queue', text);
    if (destination && others.length === 0) return destination;
  } catch (error) {
    throw error instanceof RefusedError ? new InvalidArgumentError(`${error.reason}.`) : error;
  }
  throw new InvalidArgumentError('It must be one destination, not a list.');
}

export function parseQueue(text: string): Destination {
  const destination = parseDestination(text);
  if (isQueue(destination)) return destination;
  throw new InvalidArgumentError('It must be a queue.');
}

export function repeatable<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

/** Adds a property given as `name=text` or `name:TYPE=value`. */
export function addMessageProperty(
  text: string,
  earlier: ReadonlyMap<string, PropertyValue> = new Map(),
): Map<string, PropertyValue> {
  const [, name, type = 'string', value = ''] =
    /^([^=]+?)(?::(string|boolean|byte|short|int|long|float|double)\s*)?=(.*)$/is.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('It must be NAME=VALUE or NAME:TYPE=VALUE.');
  return new Map(earlier).set(name.trim(), typedValueOf(type.toLowerCase(), value));
}

function typedValueOf(type: string, text: string): PropertyValue {
  const word = text.trim().toLowerCase();
  const isWhole = /^[+-]?\d+$/.test(word);
  if (type === 'string') return text;
  if (type === 'boolean' && (word === 'true' || word === 'false')) return word === 'true';
  if ((type === 'byte' || type === 'short' || type === 'int') && isWhole) return { type, value: Number(word) };
  if (type === 'long' && isWhole) return BigInt(word);
  if ((type === 'float' || type === 'double') && word !== '' && Number.isFinite(Number(word)))
    return { type, value: Number(word) };
  throw new InvalidArgumentError(`The value is not of the type ${type}.`);
}

export function urlOption(): Option {
  return new Option('--url <uri>', "the broker's OpenWire address").default('tcp://127.0.0.1:61616');
}

export function adminOption(): Option {
  return new Option('--admin <url>', "the broker's HTTP address").default('http://127.0.0.1:8161');
}

export function userOption(): Option {
  return new Option('--user <name>', 'log in, with the password in MILLRACE_PASSWORD');
}

export function selectorOption(): Option {
  return new Option('--selector <selector>', 'only the messages that match').argParser(parseText);
}
