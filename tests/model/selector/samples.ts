import assert from 'node:assert/strict';
import { NO_HEADERS, type Envelope } from '../../../model/message/envelope.js';
import { Message } from '../../../model/message/message.js';
import { encodePrimitiveMap, type Primitive } from '../../../model/message/primitives.js';
import { compileSelector } from '../../../model/selector/selector.js';

export function messageWith(properties: Record<string, Primitive | string>, envelope: Partial<Envelope> = {}) {
  const primitives = Object.entries(properties).map(([name, value]): [string, Primitive] => [
    name,
    typeof value === 'string' ? { type: 'string', value } : value,
  ]);
  return Message.of({
    destination: 'topic://T',
    producerId: 'ID:host-1:1:1',
    sequence: 9,
    persistent: false,
    priority: 4,
    timestamp: 0,
    expiration: 0,
    brokerInTime: 0,
    properties: encodePrimitiveMap(new Map(primitives)),
    bodyType: 'none',
    compressed: false,
    body: null,
    headers: NO_HEADERS,
    ...envelope,
  });
}

export const SAMPLE = messageWith({
  tiny: { type: 'byte', value: 3 },
  small: { type: 'short', value: 300 },
  n: { type: 'int', value: 10 },
  big: { type: 'long', value: 5_000_000_000n },
  huge: { type: 'long', value: 2n ** 53n + 1n },
  ratio: { type: 'float', value: 1.5 },
  tenth: { type: 'float', value: 0.1 },
  price: { type: 'double', value: 2.25 },
  nan: { type: 'double', value: NaN },
  yes: { type: 'boolean', value: true },
  no: { type: 'boolean', value: false },
  nothing: { type: 'null', value: null },
  letter: { type: 'char', value: 'P' },
  blob: { type: 'bytes', value: Uint8Array.of(1) },
  table: { type: 'map', value: new Map() },
  list: { type: 'list', value: [{ type: 'string', value: 'a' }] },
  city: 'Paris',
  capital: 'Rome',
  quote: "it's",
  code: '50%_off',
  digits: '10',
  decimal: '2.5',
  truth: 'TRUE',
  empty: '',
  lines: 'a\r\nb',
  csv: 'a,b,,c,,',
  pattern: '^P.*s$',
  broken: '(',
  größe: '张三',
  $odd_name1: 'x',
});

export function compiled(text: string) {
  const selector = compileSelector(text);
  assert.ok(selector);
  return selector;
}

/** Evaluates the selector and its negation: "unknown" satisfies neither. */
export function verdictOf(text: string, message = SAMPLE, { prefix = '', redeliveries = 0 } = {}) {
  if (compiled(prefix + text).matches(message, redeliveries)) return 'true';
  return compiled(`${prefix}NOT (${text}\n)`).matches(message, redeliveries) ? 'false' : 'unknown';
}

/** Each line of the table is a verdict and a selector. */
export function check(table: string, message = SAMPLE, options = {}) {
  for (const line of table.trim().split('\n')) {
    const [, verdict, text = ''] = /^\s*(\w+) +(.*)$/.exec(line) ?? [];
    assert.equal(verdictOf(text, message, options), verdict, text);
  }
}

export function assertRefused(text: string, position: number, cause: RegExp) {
  const label = text.slice(0, 80);
  assert.throws(() => compileSelector(text), { code: 'selector-invalid', reason: cause }, label);
  assert.throws(() => compileSelector(text), { reason: new RegExp(`^Invalid selector at position ${position}: `) });
}
