import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  DESTINATION_KINDS,
  destinationOf,
  isQueue,
  isTemporary,
  kindOf,
  MAX_COMPOSITE_PARTS,
  MAX_NAME_CHARACTERS,
  MAX_NAME_SEGMENTS,
  nameOf,
  parseDestinations,
} from '../../../model/destination/destination.js';

void test('a destination gives back its kind and name, whatever the name looks like', () => {
  for (const kind of DESTINATION_KINDS) {
    const destination = destinationOf(kind, 'temp-queue://queue');
    assert.deepEqual([kindOf(destination), nameOf(destination)], [kind, 'temp-queue://queue']);
    assert.deepEqual(
      [isQueue(destination), isTemporary(destination)],
      [kind.endsWith('queue'), kind.startsWith('temp')],
    );
  }
});

void test('a composite is split and trimmed, loses its options and repeats, and may mix kinds', () => {
  assert.deepEqual(parseDestinations('queue', ' A , topic://B,,queue://A?x=1,2'), ['queue://A', 'topic://B']);
});

void test('a temporary name is not split', () => {
  assert.deepEqual(parseDestinations('temp-queue', 'ID:a,b:1'), ['temp-queue://ID:a,b:1']);
});

void test('a destination needs a name', () => {
  for (const text of ['', ' , ', '?x=1', 'A,topic:// ']) {
    assert.throws(() => parseDestinations('queue', text), { code: 'destination-invalid' });
  }
});

void test('names and composites are accepted up to their limits and no further', () => {
  const name = 'n'.repeat(MAX_NAME_CHARACTERS);
  const composite = Array.from({ length: MAX_COMPOSITE_PARTS }, (_, part) => part).join();
  assert.deepEqual(parseDestinations('topic', name), [`topic://${name}`]);
  assert.equal(parseDestinations('topic', composite).length, MAX_COMPOSITE_PARTS);
  const deep = `${'a.'.repeat(MAX_NAME_SEGMENTS - 1)}a`;
  assert.deepEqual(parseDestinations('topic', deep), [`topic://${deep}`]);
  for (const text of [`${name}n`, `${deep}.a`, `${composite},more`]) {
    assert.throws(() => parseDestinations('topic', text), { code: 'limit-reached' });
  }
});
