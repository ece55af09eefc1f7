import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { stat } from 'node:fs/promises';
import { test, type TestContext } from 'node:test';
import { setImmediate as nextTurn, setTimeout as timer } from 'node:timers/promises';
import { createDoorbell, Doorbell } from '../../../workers/ipc/doorbell.js';

function listen(t: TestContext, onRing: (bell: Doorbell) => void = () => {}, memory = createDoorbell()) {
  const bell = new Doorbell(memory);
  const events = new EventEmitter();
  const keepAlive = setInterval(() => {}, 60_000);
  t.after(() => {
    clearInterval(keepAlive);
    bell.close();
  });
  const listener = { bell, calls: 0, called: () => once(events, 'call') };
  bell.listen(() => {
    listener.calls++;
    onRing(bell);
    events.emit('call');
  });
  return listener;
}

async function severalTurns() {
  for (let turn = 0; turn < 10; turn++) await nextTurn();
}

test('the listener is called once at first, and once for a run of rings', async (t) => {
  const listener = listen(t);
  await listener.called();
  await severalTurns();
  assert.equal(listener.calls, 1);
  for (let ring = 0; ring < 5; ring++) listener.bell.ring();
  await listener.called();
  await severalTurns();
  assert.equal(listener.calls, 2);
});

test('a bell that rings during every call starves neither timers nor I/O', async (t) => {
  const listener = listen(t, (bell) => bell.ring());
  await listener.called();
  await timer(1);
  await stat('.');
  const callsSoFar = listener.calls;
  await listener.called();
  assert.ok(listener.calls > callsSoFar);
});

test('only an owner that is asleep is notified', async (t) => {
  const notify = t.mock.method(Atomics, 'notify');
  const listener = listen(t, (bell) => {
    if (listener.calls === 1) bell.ring();
  });
  while (listener.calls < 2) await listener.called();
  assert.equal(notify.mock.callCount(), 0);
  listener.bell.ring();
  assert.equal(notify.mock.callCount(), 1);
});

test('a closed listener hears no more, and another can take its place', async (t) => {
  const memory = createDoorbell();
  const first = listen(t, undefined, memory);
  await first.called();
  first.bell.close();
  const second = listen(t, undefined, memory);
  await second.called();
  new Doorbell(memory).ring();
  await second.called();
  assert.deepEqual([first.calls, second.calls], [1, 2]);
});

test('what the listener throws after a sleep is an uncaught exception, not a rejection', () => {
  const script = `
    import { createDoorbell, Doorbell } from '${new URL('../../../workers/ipc/doorbell.js', import.meta.url).href}';
    const bell = new Doorbell(createDoorbell());
    let calls = 0;
    setInterval(() => bell.ring(), 1);
    process.on('uncaughtExceptionMonitor', (error, origin) => console.log(origin, error.message));
    bell.listen(() => {
      if (++calls === 3) throw new Error('from the listener');
    });`;
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', script]);
  assert.equal(String(stdout).trim(), 'uncaughtException from the listener');
  assert.equal(status, 1);
});
