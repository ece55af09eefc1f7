import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileJava, startActiveMq } from './support.js';

test("a Java program runs against Debian's ActiveMQ", async (t) => {
  const [broker, program] = await Promise.all([startActiveMq(t), compileJava(t, 'RoundTrip')]);
  assert.deepEqual(await program.run([broker.url]), ['ok']);
});
