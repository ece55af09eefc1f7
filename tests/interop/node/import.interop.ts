import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../../client/index.js';
import {
  browse,
  BY_PRIORITY,
  INTERRUPTION_POINTS,
  drain,
  fill,
  labelOf,
  rankedTexts,
  runImport,
  startXaProxy,
  startImport,
  type InterruptionPoint,
} from '../../cli/import-support.js';
import { startBrokerProcess } from '../../support/broker-process.js';
import { compileJava, startActiveMq } from './support.js';

async function startMillrace(t: TestContext) {
  const broker = await startBrokerProcess(t, { workers: 2 });
  return `tcp://127.0.0.1:${broker.openwirePort}`;
}

test('every kind of message arrives as it was, and what stays is named', async (t) => {
  const [source, target, java] = await Promise.all([
    startActiveMq(t, { attributes: 'schedulerSupport="true"' }),
    startMillrace(t),
    compileJava(t, 'ImportedMessages'),
  ]);
  await java.run(['send', source.url]);
  await java.run(['prepare', source.url]);
  const before = await java.run(['show', source.url]);
  assert.equal(before.length, 14);

  await using client = await connect(source.url, { clientId: 'shop' });
  await (await client.consume('topic://prices', { durable: 'all' })).close();
  await client.send('topic://prices', 'kept');
  for (let n = 0; n < 3; n++) await client.send('later', 'job', { delay: 3_600_000 });
  const twinId = await client.send('twin.a,twin.b', 'one id');
  await client.send('volatile', 'not stored', { persistent: false });
  const staleId = await client.send('stale', 'expired', { timeToLive: 500 });
  for (const text of ['held', 'free']) await client.send('busy', text);
  const holder = await client.consume('busy', { prefetchSize: 0 });
  assert.equal((await holder.receive())?.text(), 'held');
  await sleep(500);

  const { code, report, stderr } = await runImport(t, source.url, target);
  assert.equal(code, 2, stderr);
  assert.deepEqual(await java.run(['show', target]), before);
  assert.deepEqual(await java.run(['show', source.url]), []);
  for (const queue of ['twin.a', 'twin.b']) assert.deepEqual(await drain(target, queue), [`${twinId} one id`]);
  assert.equal((await browse(target, 'volatile'))[0]?.persistent, false);
  const [deadLetter] = await browse(target, 'ActiveMQ.DLQ');
  assert.deepEqual([deadLetter?.id, deadLetter?.originalDestination], [staleId, 'queue://stale']);
  assert.deepEqual(
    (await browse(target, 'busy')).map((message) => message.text()),
    ['free'],
  );

  const { queues, ...rest } = report;
  assert.deepEqual(
    queues.flatMap(({ name, left }: { name: string; left: unknown }) => (left ? name : [])),
    ['busy'],
  );
  assert.deepEqual(rest, {
    moved: 19,
    expired: 0,
    nonPersistent: 1,
    resumed: false,
    preparedTransactions: 1,
    scheduledJobs: 3,
    durableSubscriptions: [{ clientId: 'shop', name: 'all', topic: 'prices' }],
    unfinishedImports: [],
  });
});

const COUNT = 900;

for (const victim of ['the import', 'ActiveMQ']) {
  test(`a kill of ${victim} at each step of a commit loses, repeats and reorders nothing`, async (t) => {
    const options = { elements: BY_PRIORITY };
    let source = await startActiveMq(t, options);
    const target = await startMillrace(t);
    const gates = {
      source: await startXaProxy(t, source.openwirePort),
      target: await startXaProxy(t, Number(new URL(target).port)),
    };
    for (const [index, cut] of INTERRUPTION_POINTS.entries()) {
      for (const queue of victim === 'ActiveMQ' ? [`plain.${index}`] : [`plain.${index}`, `ranked.${index}`]) {
        await t.test(`${queue} ${JSON.stringify(cut)}`, async () => {
          await fill(source.url, queue, COUNT);
          const originals = new Map((await browse(source.url, queue)).map((each) => [each.text(), labelOf(each)]));
          const texts = queue.startsWith('ranked') ? rankedTexts(COUNT) : [...originals.keys()];
          assert.equal(originals.size, COUNT);

          const held = gates[cut.side].holdAt(cut);
          const first = startImport(t, gates.source.url, gates.target.url);
          await Promise.race([held, first.exited.then(() => assert.fail(first.stderr))]);
          if (victim === 'ActiveMQ') await source.stop('SIGKILL');
          await first.stop('SIGKILL');
          if (victim === 'ActiveMQ') {
            source = await startActiveMq(t, { ...options, folder: source.folder });
            gates.source.port = source.openwirePort;
          }
          const consumedMeanwhile = await drain(target, queue);
          assert.notDeepEqual(consumedMeanwhile, []);

          const { code, stderr, report } = await runImport(t, gates.source.url, gates.target.url);
          assert.equal(code, 0, stderr + JSON.stringify(report));
          const arrived = [...consumedMeanwhile, ...(await drain(target, queue))];
          assert.deepEqual(
            arrived,
            texts.map((text) => originals.get(text)),
          );
          assert.deepEqual(await browse(source.url, queue), []);
        });
      }
    }
    await source.stop('SIGKILL');
    source = await startActiveMq(t, { ...options, folder: source.folder });
    assert.equal((await runImport(t, source.url, target)).report.moved, 0);
    assert.deepEqual(await browse(target, '>'), []);
  });
}

test('ActiveMQ hides nothing after two restarts, the first with a batch prepared at both brokers', async (t) => {
  let source = await startActiveMq(t);
  const target = await startMillrace(t);
  const gates = {
    source: await startXaProxy(t, source.openwirePort),
    target: await startXaProxy(t, Number(new URL(target).port)),
  };
  await fill(source.url, 'orders', COUNT);
  const cuts: InterruptionPoint[] = [
    { side: 'target', step: 'prepare', isDone: true },
    { side: 'source', step: 'prepare', isDone: false },
  ];
  for (const cut of cuts) {
    const held = gates[cut.side].holdAt(cut);
    const run = startImport(t, gates.source.url, gates.target.url);
    await held;
    await run.stop('SIGKILL');
    await source.stop();
    source = await startActiveMq(t, { folder: source.folder });
    gates.source.port = source.openwirePort;
  }
  assert.equal((await runImport(t, gates.source.url, target)).code, 0);
  assert.deepEqual(
    (await browse(target, 'orders')).map((message) => message.text()),
    Array.from({ length: COUNT }, (_, n) => `m${n}`),
  );
});

test('a broker without advisories needs the names of its queues', async (t) => {
  const [source, target] = await Promise.all([
    startActiveMq(t, { attributes: 'advisorySupport="false"' }),
    startMillrace(t),
  ]);
  await fill(source.url, 'orders', 3000);
  const blind = await runImport(t, source.url, target);
  assert.equal(blind.code, 1);
  assert.match(blind.stderr, /give their full names as arguments.*advisorySupport/);
  const named = await runImport(t, source.url, target, ['orders']);
  assert.deepEqual([named.code, named.report.moved, named.report.scheduledJobs], [0, 3000, 0]);
});

test('jobs that ActiveMQ leaves out of its listing are counted, and the count leaves no job of its own', async (t) => {
  const [source, target] = await Promise.all([
    startActiveMq(t, { attributes: 'schedulerSupport="true"' }),
    startMillrace(t),
  ]);
  const none = await runImport(t, source.url, target);
  assert.deepEqual([none.code, none.report.scheduledJobs], [0, 0]);
  await using client = await connect(source.url);
  const replies = await client.consume('jobs');
  const browseJobs = { replyTo: 'jobs', persistent: false, properties: { AMQ_SCHEDULER_ACTION: 'BROWSE' } };
  await client.send('topic://ActiveMQ.Scheduler.Management', '', browseJobs);
  await client.send('jobs', 'end', { persistent: false });
  const reply = await replies.receive();
  assert.equal(reply?.text(), 'end');
  await reply.ack();

  for (let n = 0; n < 2; n++) await client.send('later', 'job', { delay: 3_600_000, timeToLive: 500 });
  await sleep(500);
  const some = await runImport(t, source.url, target, ['jobs']);
  assert.deepEqual([some.code, some.report.scheduledJobs], [2, 2]);
});

test('a user who may not see the jobs is told that some may be left', async (t) => {
  const rights = (kind: string, name: string) =>
    `<authorizationEntry ${kind}="${name}" read="users" write="users" admin="users"/>`;
  const elements = `<plugins>
    <simpleAuthenticationPlugin><users>
      <authenticationUser username="app" password="secret" groups="users"/>
    </users></simpleAuthenticationPlugin>
    <authorizationPlugin><map><authorizationMap><authorizationEntries>
      ${rights('queue', '>')}${rights('topic', 'ActiveMQ.Advisory.>')}
    </authorizationEntries></authorizationMap></map></authorizationPlugin>
  </plugins>`;
  const [source, target] = await Promise.all([
    startActiveMq(t, { attributes: 'schedulerSupport="true"', elements }),
    startMillrace(t),
  ]);
  await fill(source.url, 'orders', 3, { username: 'app', password: 'secret' });
  const env = { MILLRACE_FROM_PASSWORD: 'secret' };
  const { code, report } = await runImport(t, source.url, target, ['--from-user', 'app'], env);
  assert.deepEqual([code, report.moved, report.scheduledJobs], [2, 3, null]);
});

test('the dead letters that a look at a queue of expired messages makes are imported too', async (t) => {
  const [source, target] = await Promise.all([startActiveMq(t), startMillrace(t)]);
  await using client = await connect(source.url);
  const id = await client.send('stale', 'expired', { timeToLive: 1000 });
  await sleep(1000);
  assert.equal((await runImport(t, source.url, target)).code, 0);
  assert.deepEqual(await drain(target, 'ActiveMQ.DLQ'), [`${id} expired`]);
});
