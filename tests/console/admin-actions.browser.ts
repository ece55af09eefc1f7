import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder } from '../support/broker-process.js';
import { users } from '../support/threaded-broker.js';
import { button, confirm, openConsole, pageOf, rowsOf, startConsoleFixture, waitForCount } from './support.js';

test('an operator finds a stuck queue, reads the cause, opens a dead letter and retries it', async (t) => {
  const fixture = await startConsoleFixture(t);
  const client = await fixture.stomp();
  await client.subscribe('/queue/orders', { selector: "region = 'us'" });
  await client.subscribe('/queue/flowing');
  for (let order = 0; order < 3; order++) await client.send('/queue/orders', `order ${order}`, { region: 'eu' });
  const deadLetter = '{"payment":12345678901234567891,"card":{"expired":true}}';
  await fixture.makeDeadLetters('payments', 'CardException', 'The card has expired', [deadLetter, 'another']);
  await fixture.makeDeadLetters('payments', 'TimeoutException', 'The bank is slow', ['a third']);

  const page = await openConsole(t, fixture.url);
  const stuck = rowsOf(page, 'Deepest').filter({ hasText: 'Attention' });
  await stuck.getByRole('link', { name: 'orders' }).click();
  const diagnosis = page.getByRole('region', { name: 'Diagnosis' });
  await diagnosis.getByRole('heading', { name: /selector/ }).waitFor();
  assert.match(await diagnosis.innerText(), /region = 'us'[^]*What to change/);

  await page.getByRole('navigation').getByRole('link', { name: 'Dead letters' }).click();
  await waitForCount(rowsOf(page, 'Causes'), 2);
  await page.getByRole('link', { name: /The card has expired/ }).click();
  await waitForCount(rowsOf(page, 'Messages'), 2);
  await page.getByRole('button', { name: /"payment"/ }).click();
  const drawer = page.getByRole('dialog', { name: 'Dead letter' });
  assert.match(await drawer.innerText(), /CardException: The card has expired[^]*Came from\s+payments/);
  assert.equal(
    await drawer.getByRole('group', { name: 'Body', exact: true }).innerText(),
    '{\n  "payment": 12345678901234567891,\n  "card": {\n    "expired": true\n  }\n}',
  );
  await button(drawer, 'Retry').click();
  await confirm(page, 'Retry', 'Retried 1 message.');
  await waitForCount(rowsOf(page, 'Messages'), 1);
  assert.deepEqual(await (await fixture.stomp()).drain('/queue/payments'), [deadLetter]);

  await page.getByRole('link', { name: 'All causes' }).click();
  await button(rowsOf(page, 'Causes').filter({ hasText: 'The bank is slow' }), 'Retry').click();
  await confirm(page, 'Retry', 'Retried 1 message.');
  await waitForCount(rowsOf(page, 'Causes'), 1);
  assert.deepEqual(await (await fixture.stomp()).drain('/queue/payments'), ['a third']);
});

test("a queue's messages are paged, filtered, moved, deleted, sent and purged", async (t) => {
  const fixture = await startConsoleFixture(t);
  const client = await fixture.stomp();
  for (let n = 0; n < 30; n++) await client.send('/queue/work', `task ${n}`, { tens: Math.floor(n / 10) });
  const page = await openConsole(t, fixture.url, pageOf('queue://work'));
  const rows = rowsOf(page, 'Messages');
  const selector = page.getByLabel('Selector');

  await waitForCount(rows, 25);
  await button(page, 'Next page').click();
  await waitForCount(rows, 5);
  assert.match(await rows.first().innerText(), /task 25/);

  await selector.fill('tens = = 1');
  await selector.press('Enter');
  await page
    .getByRole('alert')
    .getByText(/selector/i)
    .waitFor();
  assert.ok(await button(page, 'Delete matching').isDisabled());

  await selector.fill("tens = '1'");
  await selector.press('Enter');
  await waitForCount(rows, 10);
  await button(page, 'Move matching').click();
  await page.getByRole('dialog').getByLabel('To').fill('later');
  await confirm(page, 'Move', 'Moved 10 messages.');
  assert.deepEqual(
    await client.drain('/queue/later'),
    Array.from({ length: 10 }, (_, n) => `task 1${n}`),
  );

  await selector.fill('');
  await waitForCount(rows, 20);
  for (const row of [0, 2]) await rows.nth(row).getByRole('checkbox').check();
  await button(page, 'Delete').click();
  await confirm(page, 'Delete', 'Deleted 2 messages.');
  await waitForCount(rows, 18);
  assert.match(await rows.nth(1).innerText(), /task 3/);

  await button(page, 'Purge').click();
  await confirm(page, 'Delete', 'Deleted 18 messages.');

  const long = JSON.stringify({ padding: 'x'.repeat(5000), last: 'the end' });
  await button(page, 'Send a message').click();
  const form = page.getByRole('dialog');
  await form.getByLabel('Body').fill(long);
  await form.getByLabel('Properties').fill('{region}');
  await button(form, 'Send').click();
  await form.getByText('The properties are not JSON').waitFor();
  await form.getByLabel('Properties').fill('{"region": "eu"}');
  await confirm(page, 'Send', 'Sent 1 message.');
  await page.getByRole('button', { name: /padding/ }).click();
  await page.getByRole('dialog').getByText('"the end"').waitFor();
  await client.subscribe('/queue/work');
  const { body, headers } = await client.next();
  assert.deepEqual([body.toString(), headers.get('region'), headers.get('persistent')], [long, 'eu', 'true']);
});

test('destinations are searched, sorted, paged, made and deleted', async (t) => {
  const fixture = await startConsoleFixture(t);
  const client = await fixture.stomp();
  await Promise.all(Array.from({ length: 120 }, (_, n) => client.send(`/queue/tenant.${1000 + n}`, 'one')));
  await client.send('/queue/tenant.1077', 'two');
  const page = await openConsole(t, fixture.url, '#/destinations?kind=queue');
  const rows = rowsOf(page, 'Destinations');

  await waitForCount(rows, 50);
  assert.match(await rows.first().innerText(), /tenant\.1077/);
  await button(page, 'Name').click();
  await rows.first().getByText('tenant.1000').waitFor();
  await button(page, 'Next page').click();
  await rows.first().getByText('tenant.1050').waitFor();
  await page.getByRole('searchbox').fill('TENANT.111');
  await waitForCount(rows, 10);
  await page.reload();
  await waitForCount(rows, 10);

  await button(page, 'New destination').click();
  await page.getByRole('dialog').getByLabel('Name').fill('brand/new #1');
  await confirm(page, 'Create', 'Created the queue.');
  await page.getByRole('heading', { name: 'brand/new #1', level: 1 }).waitFor();
  await button(page, 'Delete queue').click();
  await confirm(page, 'Delete', 'Deleted the queue.');
  await page.goBack();
  await page.getByText('There is no such destination').waitFor();
});

test('a subscription, a job and a connection are removed', async (t) => {
  const fixture = await startConsoleFixture(t, { attributes: 'schedulerSupport="true"' });
  const away = await fixture.stomp({ 'client-id': 'auditor' });
  await away.subscribe('/topic/prices', { 'activemq.subscriptionName': 'audit' });
  await away.disconnect();
  const client = await fixture.stomp({ 'client-id': 'shop' });
  await client.send('/queue/reminders', 'later', { AMQ_SCHEDULED_DELAY: 3_600_000, persistent: true });

  const page = await openConsole(t, fixture.url, '#/subscriptions');
  await button(page, 'Remove audit').click();
  await confirm(page, 'Remove', 'Removed the subscription.');
  await page.getByText('No subscriptions').waitFor();

  await page.getByRole('link', { name: 'Scheduled' }).click();
  await page.getByRole('button', { name: 'Delete the job' }).click();
  await confirm(page, 'Delete', 'Deleted the job.');
  await page.getByText('Nothing is scheduled').waitFor();

  await page.getByRole('link', { name: 'Connections' }).click();
  await button(page, 'Disconnect shop').click();
  await confirm(page, 'Disconnect', 'Closed the connection.');
  await client.closed;
});

test('it says when the broker is unreachable, and carries on when it is back', async (t) => {
  const fixture = await startConsoleFixture(t);
  await (await fixture.stomp()).send('/queue/kept', 'one', { persistent: true });
  const page = await openConsole(t, fixture.url, '#/destinations');
  await page.getByRole('link', { name: 'kept' }).waitFor();

  await fixture.broker.stop('SIGKILL');
  const banner = page.getByRole('alert').filter({ hasText: /cannot be reached.*What you see is from/ });
  await banner.waitFor();
  assert.ok(await page.getByRole('link', { name: 'kept' }).isVisible());

  const again = await startConsoleFixture(t, { folder: fixture.broker.folder }, new URL(fixture.url).host);
  await (await again.stomp()).send('/queue/fresh', 'two');
  await banner.waitFor({ state: 'detached' });
  await page.getByRole('link', { name: 'fresh' }).waitFor();
});

test('it works behind a login', async (t) => {
  const fixture = await startConsoleFixture(t, { elements: users({ ann: 'secret' }).replace('staff', 'admins') });
  assert.equal((await fetch(`${fixture.url}/`)).status, 401);
  const page = await openConsole(t, fixture.url, '#/destinations', {
    httpCredentials: { username: 'ann', password: 'secret' },
  });
  await button(page, 'New destination').click();
  await page.getByRole('dialog').getByLabel('Name').fill('private');
  await confirm(page, 'Create', 'Created the queue.');
});

test('a user who may only look is offered no action', async (t) => {
  const folder = temporaryFolder(t);
  writeFileSync(join(folder, 'jetty-realm.properties'), 'guest: secret, user');
  const fixture = await startConsoleFixture(t, { folder, attributes: 'schedulerSupport="true"' });
  await fixture.makeDeadLetters('payments', 'DeclinedException', 'No funds', ['a letter']);
  const away = await fixture.stomp({ 'client-id': 'audit' });
  await away.subscribe('/topic/prices', { 'activemq.subscriptionName': 'history' });
  await away.disconnect();
  await (await fixture.stomp({ 'client-id': 'shop' })).send('/queue/q', 'later', { AMQ_SCHEDULED_DELAY: 600_000 });

  const page = await openConsole(t, fixture.url, '', { httpCredentials: { username: 'guest', password: 'secret' } });
  await page.getByText('Read only').waitFor();
  const actions = page
    .getByRole('button', { name: /^(New|Send|Delete|Purge|Move|Retry|Remove|Disconnect)/ })
    .or(page.getByRole('checkbox'));
  for (const [hash, table] of [
    ['#/destinations', 'Destinations'],
    ['#/dead-letters', 'Causes in'],
    ['#/subscriptions', 'Subscriptions'],
    ['#/connections', 'Connections'],
    ['#/jobs', 'Scheduled jobs'],
    [pageOf('queue://ActiveMQ.DLQ'), 'Messages'],
  ] as const) {
    await page.goto(`${fixture.url}/${hash}`);
    await rowsOf(page, table).first().waitFor();
    assert.equal(await actions.count(), 0, hash);
  }
  await page.getByRole('button', { name: 'a letter' }).click();
  await page.getByRole('dialog').getByText('No funds').waitFor();
  assert.equal(await actions.count(), 0);
});

test('bytes are shown as hex, and as JSON if that is what they are', async (t) => {
  const fixture = await startConsoleFixture(t);
  const client = await fixture.stomp();
  await client.send('/queue/q', Uint8Array.of(0, 0xff, 0x41));
  await client.send('/queue/q', Buffer.from('{"città":1}'));
  const page = await openConsole(t, fixture.url, pageOf('queue://q'));
  const body = page.getByRole('group', { name: 'Body', exact: true });

  await page.getByRole('button', { name: '(3 B, bytes)' }).click();
  assert.match(await body.innerText(), /^000000 +00 ff 41 +\.\.A$/);
  await button(page, 'Close').click();
  await page.getByRole('button', { name: 'città' }).click();
  assert.equal(await body.innerText(), '{\n  "città": 1\n}');
  await button(page, 'Hex').click();
  await body.getByText('7b 22 63').waitFor();
});
