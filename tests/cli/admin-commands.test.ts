import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { test } from 'node:test';
import { connect } from '../../client/index.js';
import { MILLRACE, WatchedProcess } from '../support/broker-process.js';
import { browse, fill } from './import-support.js';
import { millrace, onTerminal, serveFakeAdmin, startBrokerWithAdmin, USERS } from './support.js';

test('operating a broker', async (t) => {
  const { url, at, admin } = await startBrokerWithAdmin(t, { attributes: 'brokerName="east" schedulerSupport="true"' });
  const reached = `on the broker "east" at ${admin}`;
  const run = (...args: string[]) => millrace(t, [...args, ...at]);
  const json = async (...args: string[]) => JSON.parse((await run(...args, '--json')).stdout);
  const depthOf = async (queue: string) => (await browse(url, queue)).length;
  await using client = await connect(url);
  await fill(url, 'orders', 450);

  await t.test('list gives a table, or JSON', async () => {
    await client.send('注文', 'wide');
    const { stdout } = await run('list', '--kind', 'queue', '--sort', 'depth');
    assert.match(stdout, /^DESTINATION {2}DEPTH .*\norders {9}450 .*\n注文 {13}1 /);
    const [only, ...others] = await json('list', 'ORD');
    assert.deepEqual([only.destination, only.depth, others], ['queue://orders', 450, []]);
  });

  await t.test('browse goes through all pages for a script, and says where it stops for people', async () => {
    const all = await json('browse', 'orders');
    assert.deepEqual(
      all.map(({ body }: { body: { content: string } }) => body.content),
      Array.from({ length: 450 }, (_, n) => `m${n}`),
    );
    const { stdout, stderr } = await run('browse', 'orders');
    assert.deepEqual([stdout.split('\n').length, stderr], [51, 'Stopped at 50; --limit shows more.\n']);
    assert.match((await run('browse', 'orders', '--full', '--id', all[7].id)).stdout, /^priority: 7$[^]*\n {2}m7$/m);
    assert.deepEqual(await json('browse', 'orders', '--selector', 'JMSPriority > 9'), []);
  });

  await t.test('why names the cause, and fails for it only with --check', async () => {
    const told = await run('why', 'orders');
    assert.equal(told.code, 0);
    assert.match(told.stdout, /consumer[^]*\n {2}What to do: /);
    const checked = await run('why', 'orders', '--check', '--json');
    assert.deepEqual([checked.code, JSON.parse(checked.stdout).findings[0].cause], [2, 'no-consumer']);
  });

  await t.test('top measures rates, and redraws a terminal', async () => {
    const top = new WatchedProcess(t, [...MILLRACE, 'top', '--json', '-n', '9999', '--interval', '50ms', ...at]);
    await top.waitForLine('"depth":450');
    await fill(url, 'burst', 5);
    const { destinations } = JSON.parse(await top.waitForLine('queue://burst'));
    assert.deepEqual([destinations[0].name, destinations[0].enqueuedPerSecond], ['orders', 0]);
    while (!/"name":"burst"(?:(?!"name").)*"enqueuedPerSecond":[1-9]/.test(top.stdout))
      await once(top.child.stdout, 'data');
    assert.equal((await top.stop('SIGINT')).code, 130);

    const shown = onTerminal(t, ['top', '-n', '1', '--interval', '10ms', ...at]);
    await shown.exited;
    assert.match(shown.stdout, /Depth 456, in 0\/s[^]*\norders +450 +0 +0 /);
  });

  await t.test('move, retry and purge do what they count', async () => {
    const moved = await run('move', 'orders', 'urgent', '--selector', 'JMSPriority = 9', '--limit', '40');
    assert.equal(moved.stdout, `Moved 40 messages from queue://orders to queue://urgent ${reached}.`);
    const consumer = await client.consume('urgent', { prefetchSize: 0 });
    await (await consumer.receive())?.deadLetter();
    await consumer.close();
    await client.send('ActiveMQ.DLQ', 'never died');
    const retried = await run('retry', '--json');
    assert.deepEqual(
      [retried.code, JSON.parse(retried.stdout)],
      [2, { examined: 2, changed: 1, skipped: 1, broker: { name: 'east', url: admin } }],
    );
    assert.equal((await run('purge', 'urgent', '--id', 'ID:none')).code, 2);
    assert.equal((await json('purge', 'urgent', '--broker', 'east')).changed, 40);
    assert.deepEqual([await depthOf('urgent'), await depthOf('orders')], [0, 410]);
  });

  await t.test('a message or a job is named by its handle', async () => {
    await client.send('twins,twins.2', 'twin');
    await run('move', 'twins.2', 'twins');
    const [spared, chosen] = await json('browse', 'twins');
    const refused = await run('purge', 'twins', '--id', chosen.id);
    assert.deepEqual([refused.code, refused.stderr.includes(chosen.handle)], [1, true]);
    const purge = async () => (await run('purge', 'twins', '--handle', chosen.handle)).code;
    assert.deepEqual([await purge(), await purge()], [0, 2]);
    assert.ok((await run('browse', 'twins')).stdout.includes(spared.handle));

    await client.send('later', 'soon', { properties: { AMQ_SCHEDULED_DELAY: 600_000 } });
    const [handle = ''] = /^j-\S+(?= .* queue:\/\/later +soon$)/m.exec((await run('jobs')).stdout) ?? [];
    assert.equal((await run('delete-job', handle)).stdout, `Deleted the job ${handle} ${reached}.`);
    assert.match((await run('delete-job', handle)).stderr, /There is no job/);
  });

  await t.test('on a terminal, purge asks first', async () => {
    for (const [answer, code, depth] of [
      ['\n', 1, 5],
      ['y\n', 0, 1],
    ] as const) {
      const purge = onTerminal(t, ['purge', 'burst', ...at]);
      for await (const [chunk] of on(purge.child.stdout, 'data')) if (String(chunk).includes('[y/N]')) break;
      if (code === 0) await client.send('burst', 'came after the question');
      purge.child.stdin.write(answer);
      assert.deepEqual([(await purge.exited).code, await depthOf('burst')], [code, depth]);
      assert.ok(
        purge.stdout.includes(`Delete the 5 messages waiting in queue://burst ${reached}? [y/N]`),
        purge.stdout,
      );
    }
  });

  await t.test("clients' text stays text", async () => {
    const text = 'a\x1b]0;title\x07\x9b2J\u202e/%b';
    await client.send(text, text, { correlationId: `${text}\nid: forged`, properties: { [text]: text } });
    const commands = [['list'], ['browse', text], ['browse', text, '--full'], ['why', `${text}!`]];
    for (const { stdout, stderr } of await Promise.all(commands.map((args) => run(...args)))) {
      assert.match(stdout + stderr, /a\\u001b\]0;title\\u0007\\u009b2J\\u202e\/%b/);
      assert.doesNotMatch(stdout + stderr, /[^\n\P{Cc}]|\u202e|^id: forged/mu);
    }
    const { stdout } = await run('browse', text, '--json');
    assert.doesNotMatch(stdout, /[\x9b\u202e]/);
    assert.equal(JSON.parse(stdout)[0].body.content, text);
  });

  await t.test("a text's size is that of its UTF-8, and a property has the type that it is given", async () => {
    const properties = ['f:float=1.5', 'n:Int = 3', 's:short=-4', 'xml:lang=de'].flatMap((text) => ['-p', text]);
    await millrace(t, ['send', 'typed', 'hé😀', ...properties, '--url', url]);
    const [message] = await json('browse', 'typed');
    assert.deepEqual([message.body.sizeBytes, message.properties], [7, { f: 1.5, n: 3, s: -4, 'xml:lang': 'de' }]);
  });

  await t.test('a mistake is named, and changes nothing', async () => {
    const mistakes: [string[], RegExp][] = [
      [['purge', 'ordres'], /ordres" does not exist/],
      [['purge', 'orders', '--selector', 'a ='], /selector/],
      [['purge', 'orders', '--selector', ' '], /must not be empty/],
      [['purge', 'orders,urgent'], /one destination/],
      [['purge', 'orders?'], /without "\?"/],
      [['purge', 'orders', '--broker', 'west'], /This is the broker "east", not "west"; nothing was done/],
      [['move', 'orders', 'urgent', '--broker', 'west'], /not "west"/],
      [['move', 'orders', 'topic://ordres'], /Nothing would keep the messages/],
      [['retry', '--broker', 'west'], /not "west"/],
      [['purge', 'orders', '--broker', ''], /must not be empty/],
      [['top', '--interval', '5'], /with its unit/],
    ];
    for (const [args, message] of mistakes) {
      const { code, stdout, stderr } = await run(...args);
      assert.deepEqual([code, stdout], [1, '']);
      assert.match(stderr, message);
    }
    assert.equal(await depthOf('orders'), 410);
  });
});

test('a login comes from --user and MILLRACE_PASSWORD', async (t) => {
  const { at, broker } = await startBrokerWithAdmin(t, { elements: USERS });
  const list = (password: string, ...args: string[]) =>
    millrace(t, ['list', ...args, ...at], { MILLRACE_PASSWORD: password });
  assert.equal((await list('pässword', '--user', 'root')).code, 0);
  assert.match((await list('')).stderr, /needs a login: give --user/);
  assert.match((await list('wrong', '--user', 'root')).stderr, /does not accept/);
  await broker.stop();
  assert.match((await list('')).stderr, /^error: Cannot reach http:.*ECONNREFUSED/);
});

test('work that breaks off is a failure, with what is known to be done', async (t) => {
  const at = await serveFakeAdmin(t, (request, response) => {
    if (request.method === 'GET') return void response.end('<html>');
    response.setHeader('content-type', 'application/x-ndjson');
    response.setHeader('millrace-broker', 's%C3%BCd');
    response.write('{"progress":{"examined":9,"changed":7,"skipped":0}}\n', () => response.socket?.end());
  });
  assert.deepEqual(await millrace(t, ['move', 'a', 'b', ...at]), {
    code: 1,
    stdout: '',
    stderr: `Moved at least 7 messages on the broker "süd" at http://${at[1]} before it stopped.\nerror: The connection to the broker was lost.\n`,
  });
  assert.match((await millrace(t, ['list', ...at])).stderr, /does not answer as Millrace does/);
});
