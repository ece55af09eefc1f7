// A full or failing disk: npm run test:disk. It mounts small file systems, which takes root, and needs strace.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, statfsSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { connect, type Connection, type SendOptions } from '../../client/index.js';
import { ask, destinationPath, eventually } from '../admin/support.js';
import { cleanUp, temporaryFolder } from '../support/broker-process.js';
import { errorsOf, problemsIn, startWithHttp, storeOf, strace } from './support.js';

const MEBIBYTE = 1024 * 1024;
const DISK_BYTES = 48 * MEBIBYTE;
const NEARLY_FULL = /the disk is nearly full/;
const REFUSING = '<systemUsage><systemUsage sendFailIfNoSpace="true"/></systemUsage>';

const KEEP_FULL = `
  const fs = require('node:fs');
  const file = fs.openSync(process.argv[1], 'a');
  const fill = () => {
    for (const chunk of [Buffer.alloc(${MEBIBYTE}), Buffer.alloc(4096)]) try { for (;;) fs.writeSync(file, chunk); } catch {}
  };
  fill();
  console.log('full');
  setInterval(fill, 1);`;

/** A broker's folder, whose `data` is a file system of its own. */
function smallDisk(t: TestContext, type: string) {
  const folder = temporaryFolder(t);
  const [data, image] = [join(folder, 'data'), join(folder, 'image')];
  mkdirSync(data);
  if (type === 'tmpfs') {
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', data]);
  } else {
    writeFileSync(image, '');
    truncateSync(image, DISK_BYTES);
    execFileSync('mkfs.ext4', ['-q', '-b', '4096', '-m', '0', image]);
    execFileSync('mount', ['-o', 'loop', image, data]);
  }
  cleanUp(t, () => execFileSync('umount', [data]));
  const filler = join(data, 'filler');
  return {
    folder,
    freeBytes: () => statfsSync(data).bavail * statfsSync(data).bsize,
    /** Fills the disk to the last block, as another program might. */
    fill: () => {
      for (const bytes of [MEBIBYTE, 4096]) {
        assert.throws(() => {
          for (;;) writeFileSync(filler, Buffer.alloc(bytes), { flag: 'a' });
        }, /ENOSPC/);
      }
    },
    /** Takes every block as soon as it is free. Resolves to a function that stops doing so. */
    keepFull: async () => {
      const writer = spawn(process.execPath, ['-e', KEEP_FULL, filler], { stdio: ['ignore', 'pipe', 'inherit'] });
      const ended = once(writer, 'exit');
      const stop = async () => {
        writer.kill();
        await ended;
      };
      cleanUp(t, stop);
      await once(writer.stdout, 'data');
      return stop;
    },
    free: () => rmSync(filler),
  };
}

async function clientOf(t: TestContext, { url }: { url: string }) {
  const client = await connect(url, { alwaysSyncSend: true, onError: () => {} });
  cleanUp(t, () => client.close().catch(() => {}));
  return client;
}

/** Sends numbered messages, many at once, until one is refused. */
async function sendUntilRefused(client: Connection, bytes: number, options: SendOptions = {}) {
  const confirmed: number[] = [];
  const refusals = new Set<string>();
  let next = 0;
  const loop = async () => {
    while (refusals.size === 0) {
      const number = next++;
      await client.send('q', String(number).padEnd(bytes), options).then(
        () => confirmed.push(number),
        (error: Error) => refusals.add(error.message),
      );
    }
  };
  await Promise.all(Array.from({ length: 32 }, loop));
  return { confirmed: confirmed.sort((a, b) => a - b), refusals: [...refusals] };
}

async function consume(client: Connection, count: number) {
  const consumer = await client.consume('q');
  const numbers = [];
  while (numbers.length < count) {
    const message = await consumer.receive({ timeout: 20_000 });
    assert.ok(message, `message ${numbers.length} of ${count} comes`);
    numbers.push(Number(message.text()));
    await message.ack();
  }
  await consumer.close();
  await client.flush();
  return numbers;
}

async function purge({ http }: { http: string }) {
  const { status, json, text } = await ask(http, destinationPath('queue://q', '/purge'), { body: {} });
  assert.equal(status, 200, text);
  return json.changed;
}

for (const type of ['tmpfs', 'ext4']) {
  // Messages of 2,100 bytes waste the most space in a page.
  for (const bytes of type === 'tmpfs' ? [300, 2100, 100_000] : [2100]) {
    test(`${type}: sends of ${bytes} bytes are refused before the disk is full, and pass again after a drain`, async (t) => {
      const disk = smallDisk(t, type);
      const broker = await startWithHttp(t, { folder: disk.folder, elements: REFUSING });
      const client = await clientOf(t, broker);
      const first = await sendUntilRefused(client, bytes);
      for (const refusal of first.refusals) assert.match(refusal, NEARLY_FULL);
      assert.ok(disk.freeBytes() > MEBIBYTE && first.confirmed.length * bytes > DISK_BYTES / 8);
      await broker.waitForLine('The disk of the data folder is nearly full');
      assert.deepEqual(await consume(client, first.confirmed.length), first.confirmed);

      const second = await sendUntilRefused(client, bytes);
      assert.ok(second.confirmed.length > first.confirmed.length * 0.8, 'the room is used again');
      assert.equal(await purge(broker), second.confirmed.length);
      await client.send('q', 'stored');
      await client.send('q', 'in memory', { persistent: false });
      await broker.stop();
      assert.deepEqual([errorsOf(broker), problemsIn(broker)], [[], []]);
    });
  }

  test(`${type}: on a disk that another program has filled, a broker starts and drains`, async (t) => {
    const disk = smallDisk(t, type);
    const first = await startWithHttp(t, { folder: disk.folder });
    const sender = await clientOf(t, first);
    const numbers = Array.from({ length: 3000 }, (_, number) => number);
    await Promise.all(numbers.map((number) => sender.send('q', String(number).padEnd(1000))));
    disk.fill();
    assert.deepEqual(await consume(sender, 1000), numbers.slice(0, 1000));
    await first.stop('SIGKILL');

    disk.fill();
    const second = await startWithHttp(t, { folder: disk.folder });
    const client = await clientOf(t, second);
    assert.deepEqual(await consume(client, 1000), numbers.slice(1000, 2000));
    assert.equal(await purge(second), 1000);
    // The data file now has free pages, which these messages use first.
    const more = numbers.slice(0, 200);
    const held = (async () => {
      for (const number of more) await client.send('q', String(number).padEnd(100_000));
    })();
    assert.match(await second.waitForLine('A producer is blocked'), NEARLY_FULL);
    disk.free();
    assert.deepEqual(await consume(client, more.length), more);
    await held;
    await second.stop();
    assert.deepEqual(problemsIn(second), []);
  });

  test(`${type}: acknowledgements go on while another program keeps the disk full, also after a kill`, async (t) => {
    const disk = smallDisk(t, type);
    const first = await startWithHttp(t, { folder: disk.folder, elements: REFUSING });
    const sender = await clientOf(t, first);
    const numbers = Array.from({ length: 1500 }, (_, number) => number);
    await Promise.all(numbers.map((number) => sender.send('q', String(number).padEnd(7000))));
    // These sends are in flight when the disk fills, and must not use the space that acknowledgements need.
    const [late, stop] = await Promise.all([sendUntilRefused(sender, 100), disk.keepFull()]);
    for (const refusal of late.refusals) assert.match(refusal, /disk is (nearly )?full/);
    assert.deepEqual(await consume(sender, 500), numbers.slice(0, 500));
    await first.stop('SIGKILL');

    const second = await startWithHttp(t, { folder: disk.folder });
    assert.deepEqual(await consume(await clientOf(t, second), 500), numbers.slice(500, 1000));
    assert.equal(await purge(second), 500 + late.confirmed.length);
    await second.stop();
    await stop();
    assert.deepEqual([errorsOf(second), problemsIn(second)], [[], []]);
  });
}

test('overflow files stop short of a full disk, and lose nothing', async (t) => {
  const disk = smallDisk(t, 'tmpfs');
  const elements = `<systemUsage><systemUsage sendFailIfNoSpace="true">
    <memoryUsage><memoryUsage limit="8 mb"/></memoryUsage>
  </systemUsage></systemUsage>`;
  const broker = await startWithHttp(t, { folder: disk.folder, elements });
  const client = await clientOf(t, broker);
  const { confirmed, refusals } = await sendUntilRefused(client, 10_000, { persistent: false });
  for (const refusal of refusals) assert.match(refusal, NEARLY_FULL);
  assert.ok(disk.freeBytes() > MEBIBYTE && disk.freeBytes() < DISK_BYTES / 2);
  assert.deepEqual(await consume(client, confirmed.length), confirmed);
  await eventually(async () => assert.ok(await client.send('q', 'stored')));
  assert.deepEqual(errorsOf(broker), []);
});

test('a repeating job waits for room, while dead letters still move', async (t) => {
  const disk = smallDisk(t, 'tmpfs');
  const broker = await startWithHttp(t, { folder: disk.folder, attributes: 'schedulerSupport="true"' });
  const client = await clientOf(t, broker);
  await client.send('q', Buffer.alloc(200_000), { period: 1, repeat: 1000 });
  await broker.waitForLine('Repeating jobs wait: the disk is nearly full');
  const consumer = await client.consume('q', { prefetchSize: 1 });
  for (let count = 0; count < 50; count++) await (await consumer.receive())?.deadLetter('no use');
  await consumer.close();
  await eventually(async () =>
    assert.equal((await ask(broker.http, destinationPath('queue://ActiveMQ.DLQ'))).json.depth, 50),
  );
  assert.ok(disk.freeBytes() > MEBIBYTE);
  await purge(broker);
  assert.ok(await (await client.consume('q')).receive({ timeout: 20_000 }));
  assert.deepEqual(errorsOf(broker), []);
});

for (const calls of ['fdatasync,fsync', 'pwrite64,pwritev,writev']) {
  test(`nothing is confirmed while ${calls} fail, and all works again afterwards`, async (t) => {
    const broker = await startWithHttp(t);
    const client = await clientOf(t, broker);
    await client.send('q', '1');
    const paths = ['data.mdb', 'journal'].map((name) => `--trace-path=${join(storeOf(broker), name)}`);
    const mend = await strace(t, broker, [...paths, `--inject=${calls}:error=EIO`, '--output=/dev/null']);
    // The large message bypasses the journal.
    for (const bytes of [10, 2 * MEBIBYTE]) {
      await assert.rejects(client.send('q', '2'.padEnd(bytes)), /The store could not be written/);
    }
    await assert.rejects(client.transaction((transaction) => transaction.send('q', '3')));
    await mend();
    await client.send('q', '4');
    await broker.stop('SIGKILL');

    const again = await clientOf(t, await startWithHttp(t, { folder: broker.folder }));
    await again.send('q', '5');
    assert.deepEqual(await consume(again, 3), [1, 4, 5]);
  });
}
