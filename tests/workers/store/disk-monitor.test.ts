import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { STORE_THREAD } from '../../../actors/system/address.js';
import type { Store } from '../../../storage/store.js';
import { createGauges, UsageGauges } from '../../../workers/ipc/usage-gauges.js';
import { DiskMonitor } from '../../../workers/store/disk-monitor.js';

const MIB = 1024 * 1024;

function watched(t: TestContext) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const disk = { free: 64 * MIB, liveBytes: 0, looks: 0 };
  const store = {
    get liveBytes() {
      return disk.liveBytes;
    },
    measureRoom() {
      disk.looks++;
      return { reserveBytes: MIB, storeBytes: disk.free, tempBytes: disk.free };
    },
  };
  const gauges = new UsageGauges(createGauges(), [0, STORE_THREAD], STORE_THREAD);
  const logged: string[] = [];
  const watch = new DiskMonitor(store as unknown as Store, gauges, (_, text) => logged.push(text));
  t.after(() => watch.stop());
  const looksInSeconds = (seconds: number, meanwhile = () => {}) => {
    const before = disk.looks;
    for (let step = 0; step < seconds * 20; step++) {
      meanwhile();
      t.mock.timers.tick(50);
    }
    return disk.looks - before;
  };
  return { disk, gauges, logged, watch, looksInSeconds };
}

await test('the disk is looked at once a second at rest, and four times while the store changes', (t) => {
  const { disk, looksInSeconds } = watched(t);
  assert.equal(looksInSeconds(4), 4);
  const write = () => {
    disk.liveBytes++;
  };
  looksInSeconds(1, write);
  assert.equal(looksInSeconds(4, write), 16);
});

await test('a disk that another program fills is noticed at rest, logged once, and then watched closely', (t) => {
  const { disk, gauges, logged, looksInSeconds } = watched(t);
  looksInSeconds(2);
  disk.free = 0;
  looksInSeconds(1);
  assert.equal(gauges.room.storeBytes, 0);
  assert.equal(looksInSeconds(2), 8);
  assert.deepEqual(logged, ['The disk of the data folder is nearly full']);
  disk.free = MIB;
  looksInSeconds(0.25);
  assert.equal(gauges.room.storeBytes, MIB);
});

await test('a commit that takes much of the room is measured at once', (t) => {
  const { disk, gauges, watch } = watched(t);
  disk.liveBytes = 8 * MIB;
  disk.free = 56 * MIB;
  watch.afterWork();
  assert.equal(gauges.room.storeBytes, 56 * MIB);
});
