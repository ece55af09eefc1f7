import fc from 'fast-check';

/** Replaces `length` units, at a place that wraps around, with `insert`. */
export type Edit<Insert> = readonly [place: number, length: number, insert: Insert];

export const oneOf = <const Items extends unknown[]>(...items: Items): fc.Arbitrary<Items[number]> =>
  fc.constantFrom<Items[number]>(...items);

export function editsWith<Insert>(inserts: fc.Arbitrary<Insert>, maxLength = 4) {
  return fc.array(fc.tuple(fc.noBias(fc.nat()), oneOf(0, 0, 1, 1, 2, 9), inserts), { maxLength });
}

const ODD_TEXT = [
  '',
  ' ',
  '\n',
  '\0',
  '\ud800',
  '😀',
  '%',
  '%zz',
  '-1',
  '9'.repeat(20),
  '1e999',
  '__proto__',
  'toString',
];

/** Samples with a few edits, most of which put in `words`. */
export function mutatedText(samples: fc.Arbitrary<string>, words: readonly string[]) {
  const inserts = fc.oneof(
    { weight: 4, arbitrary: oneOf(...words) },
    oneOf(...ODD_TEXT),
    fc.string({ unit: 'binary', maxLength: 3 }),
    fc.tuple(oneOf(...words), oneOf(70, 300, 5000)).map(([word, count]) => word.repeat(count)),
  );
  return fc.tuple(samples, editsWith(inserts)).map(([sample, edits]) =>
    edits.reduce((text, [place, length, insert]) => {
      const start = place % (text.length + 1);
      return text.slice(0, start) + insert + text.slice(start + length);
    }, sample),
  );
}

/** Usually no edits, because a corrupted connection seldom gets far. */
export const byteEdits = fc.oneof(
  { weight: 2, arbitrary: fc.constant([]) },
  editsWith(fc.array(fc.oneof(fc.nat(255), oneOf(0, 1, 0x0a, 0x7f, 0x80, 0xff)), { maxLength: 2 })),
);

export function editBytes(original: Uint8Array, edits: readonly Edit<number[]>[]) {
  return edits.reduce((bytes, [place, length, insert]) => {
    const start = place % (bytes.length + 1);
    return Buffer.concat([bytes.subarray(0, start), Buffer.from(insert), bytes.subarray(start + length)]);
  }, Buffer.from(original));
}
