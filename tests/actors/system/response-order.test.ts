import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Latch } from '../../../actors/system/latch.js';
import { ResponseOrder } from '../../../actors/system/response-order.js';
import { SerialTasks } from '../../../actors/system/serial-tasks.js';
import type { Failure } from '../../../model/errors.js';
import { gather, type Done } from '../../../actors/system/done.js';

const FAILURE: Failure = { code: 'store-failed', reason: 'broken' };

function journal() {
  const told: string[] = [];
  const tell =
    (name: string): Done =>
    (failure) =>
      told.push(failure ? `${name} ${failure.reason}` : name);
  return { told, tell };
}

void test('progress tells of work in the order begun, each with its own outcome', () => {
  const { told, tell } = journal();
  const progress = new ResponseOrder();
  const [first, second] = [progress.begin(), progress.begin()];
  progress.afterResponse(second, tell('second'));
  progress.afterResponse(first, tell('first, asked later'));
  progress.afterAll(tell('all'));
  progress.end(second, FAILURE);
  assert.deepEqual([told, progress.waiting], [[], 3]);
  progress.end(first, null);
  assert.deepEqual(told, ['second broken', 'first, asked later', 'all']);
  assert.deepEqual([progress.waiting, progress.isEmpty], [0, true]);
});

void test('parked work holds up only those who follow it, and they do not count as waiting', () => {
  const { told, tell } = journal();
  const progress = new ResponseOrder();
  const ticket = progress.begin();
  progress.afterResponse(ticket, tell('parked'));
  progress.afterAll(tell('all'));
  progress.markBlocked(ticket);
  assert.deepEqual([told, progress.waiting], [['all'], 0]);
  progress.end(ticket, FAILURE);
  assert.deepEqual([told, progress.waiting], [['all', 'parked broken'], 0]);
});

void test('a waiter that asks again goes to the back', () => {
  const { told, tell } = journal();
  const progress = new ResponseOrder();
  const ticket = progress.begin();
  progress.afterResponse(ticket, () => progress.afterAll(tell('again')));
  progress.afterAll(tell('next'));
  progress.end(ticket, null);
  assert.deepEqual(told, ['next', 'again']);
});

void test('a latch lets its waiters go once, when the last work leaves', () => {
  let calls = 0;
  const latch = new Latch();
  latch.enter();
  latch.enter();
  latch.whenIdle(() => calls++);
  latch.leave();
  assert.equal(calls, 0);
  latch.leave();
  latch.enter();
  latch.leave();
  assert.equal(calls, 1);
});

void test('gather waits for all, and passes on the first failure', () => {
  const { told, tell } = journal();
  const open: Done[] = [];
  gather([], () => {}, tell('nothing'));
  gather([true, false], (failsAtOnce, done) => (failsAtOnce ? done(FAILURE) : open.push(done)), tell('both'));
  assert.deepEqual(told, ['nothing']);
  open[0]?.({ code: 'gone', reason: 'later' });
  assert.deepEqual(told, ['nothing', 'both broken']);
});

void test('serial tasks wait for those of their own key, and a long line overflows no stack', () => {
  const { told, tell } = journal();
  const tasks = new SerialTasks<string>();
  const open: Done[] = [];
  tasks.run('a', (done) => open.push(done), tell('slow'));
  for (let count = 0; count < 20_000; count++)
    tasks.run(
      'a',
      (done) => done(null),
      () => {},
    );
  tasks.run('a', (done) => done(null), tell('last'));
  tasks.run('b', (done) => done(null), tell('other'));
  open[0]?.(FAILURE);
  assert.deepEqual(told, ['other', 'slow broken', 'last']);
});
