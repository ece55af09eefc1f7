import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { createDoorbell, Doorbell } from '../../../workers/ipc/doorbell.js';
import { createRing, RingReader, RingWriter } from '../../../workers/ipc/ring.js';
import { numberedRecord } from './ring-records.js';

class CountingBell extends Doorbell {
  rings = 0;

  override ring() {
    this.rings++;
    super.ring();
  }
}

function openRing(capacity: number, countersStartAt = 0) {
  const memory = createRing(capacity);
  const counters = new Int32Array(memory);
  counters[0] = counters[32] = countersStartAt;
  const readerBell = new CountingBell(createDoorbell());
  const writerBell = new CountingBell(createDoorbell());
  const writer = new RingWriter(memory, readerBell);
  const reader = new RingReader(memory, writerBell);
  const drain = () => {
    const records: Buffer[] = [];
    reader.drain((record) => records.push(record));
    return records;
  };
  const pump = () => {
    const records: Buffer[] = [];
    do {
      writer.flush();
      records.push(...drain());
    } while (writer.backlogBytes > 0);
    return records;
  };
  return { writer, reader, readerBell, writerBell, drain, pump };
}

for (const start of [0, 2 ** 31 - 64, 2 ** 32 - 64]) {
  test(`records wrap around the end of the ring, with counters that start at ${start}`, () => {
    const { writer, drain } = openRing(64, start);
    for (let number = 0; number < 200; number++) {
      const record = numberedRecord(number, number % 57);
      writer.write(record);
      assert.equal(writer.backlogBytes, 0);
      assert.deepEqual(drain(), [record]);
    }
  });
}

test('a full ring keeps copies of the rest, in order', () => {
  const { writer, pump } = openRing(64);
  const reused = Buffer.alloc(20);
  const records = Array.from({ length: 10 }, (_, number) => numberedRecord(number, 20));
  for (const record of records) {
    record.copy(reused);
    writer.write(reused);
  }
  assert.equal(writer.backlogBytes, 8 * 32);
  assert.deepEqual(pump(), records);
});

test('a record larger than the ring arrives whole, and nothing overtakes it', () => {
  const { writer, drain, pump } = openRing(64);
  const records = [numberedRecord(1, 10_001), numberedRecord(2, 1)];
  for (const record of records) writer.write(record);
  writer.flush();
  assert.deepEqual(drain(), []);
  assert.deepEqual(pump(), records);
});

test('empty records are records, in a full ring too', () => {
  const { writer, pump } = openRing(16);
  const records = Array.from({ length: 5 }, () => Buffer.alloc(0));
  for (const record of records) writer.write(record);
  assert.deepEqual(pump(), records);
});

test('records are not views of shared memory', () => {
  const { writer, drain } = openRing(64);
  writer.write(numberedRecord(1, 8));
  assert.ok(drain()[0]?.buffer instanceof ArrayBuffer);
});

test('a flush rings the reader once, and only if something was published', () => {
  const { writer, readerBell } = openRing(64);
  writer.flush();
  writer.write(numberedRecord(1, 8));
  writer.write(numberedRecord(2, 8));
  assert.equal(readerBell.rings, 0);
  writer.flush();
  writer.flush();
  assert.equal(readerBell.rings, 1);
});

test('the reader rings the writer only when that was left with a backlog', () => {
  const { writer, writerBell, drain } = openRing(64);
  const send = (length: number) => {
    writer.write(numberedRecord(1, length));
    writer.flush();
    drain();
  };
  send(56);
  assert.equal(writerBell.rings, 0);
  send(57);
  assert.equal(writerBell.rings, 1);
  send(1);
  assert.equal(writerBell.rings, 1);
});

test('a drain leaves what is published meanwhile to the next', () => {
  const { writer, reader, drain } = openRing(64);
  writer.write(numberedRecord(1, 8));
  reader.drain(() => writer.write(numberedRecord(2, 8)));
  assert.deepEqual(drain(), [numberedRecord(2, 8)]);
});

test('a handler that throws costs only its own record', () => {
  const { writer, reader, drain } = openRing(64);
  writer.write(numberedRecord(1, 8));
  writer.write(numberedRecord(2, 8));
  assert.throws(() => reader.drain(() => assert.fail('from the handler')), /from the handler/);
  assert.deepEqual(drain(), [numberedRecord(2, 8)]);
});

test('after any mix of writes, flushes and drains, answering the bells alone delivers everything in order', () => {
  const steps = fc.array(fc.oneof(fc.nat(20), fc.nat(600), fc.constantFrom('flush', 'drain')), { size: 'medium' });
  const start = fc.constantFrom(0, 2 ** 31 - 200, 2 ** 32 - 200);
  const property = fc.property(fc.integer({ min: 1, max: 512 }), start, steps, (capacity, start, steps) => {
    const { writer, readerBell, writerBell, drain } = openRing(capacity, start);
    const sent: Buffer[] = [];
    const received: Buffer[] = [];
    const flush = () => {
      writerBell.rings = 0;
      writer.flush();
    };
    const receive = () => {
      readerBell.rings = 0;
      received.push(...drain());
    };
    for (const step of steps) {
      if (step === 'flush') flush();
      else if (step === 'drain') receive();
      else {
        const record = numberedRecord(sent.length, step);
        sent.push(record);
        writer.write(record);
      }
    }
    flush();
    while (readerBell.rings + writerBell.rings > 0) {
      if (readerBell.rings > 0) receive();
      if (writerBell.rings > 0) flush();
    }
    assert.deepEqual(received, sent);
    assert.equal(writer.backlogBytes, 0);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
