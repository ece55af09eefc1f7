import { Message } from '../../model/message/message.js';
import { encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { compileSelector } from '../../model/selector/selector.js';
import type { Benchmark } from '../support/benchmark.js';
import { SAMPLE } from './sample.js';
import { repeated, timeEach, type Batch } from './timing.js';

const ENVELOPE = {
  ...SAMPLE,
  properties: encodePrimitiveMap(
    new Map<string, Primitive>([
      ['region', { type: 'string', value: 'north' }],
      ['customer', { type: 'string', value: 'customer-999' }],
      ['boxes', { type: 'int', value: 7 }],
      ['price', { type: 'double', value: 19.5 }],
      ['urgent', { type: 'boolean', value: true }],
    ]),
  ),
};

const EQUALITY = "region = 'north'";
/** The sample message matches every selector. */
const SELECTORS = {
  'a header': 'JMSPriority > 3',
  'one property': EQUALITY,
  'four conditions': "region <> 'south' AND urgent AND price BETWEEN 10 AND 20 AND boxes * price > 100",
  'IN, of 1,000 values': `customer IN (${Array.from({ length: 1000 }, (_, number) => `'customer-${number}'`).join()})`,
  LIKE: "customer LIKE 'c%er-9_9'",
  REGEX: "REGEX('^customer-[0-9]+$', customer)",
};

export const selectors: Benchmark = {
  name: 'selectors',
  about: 'selectors alone, on a message with five properties',
  run(trial) {
    const decoded = Message.of(ENVELOPE);
    const { packed } = decoded;
    const matching = (text: string, messageOf: () => Message): Batch => {
      const selector = compileSelector(text);
      return repeated(() => selector?.matches(messageOf(), 0) === true);
    };
    return timeEach(trial, 'selectors', {
      ...Object.fromEntries(Object.entries(SELECTORS).map(([label, text]) => [label, matching(text, () => decoded)])),
      'one property, with decoding': matching(EQUALITY, () => Message.of(ENVELOPE)),
      'one property, with unpacking too': matching(EQUALITY, () => Message.fromPacked(packed)),
    });
  },
};
