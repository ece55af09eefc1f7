import assert from 'node:assert/strict';
import { after, type TestContext } from 'node:test';
import { chromium, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { cleanUp, startBrokerProcess, type BrokerOptions } from '../support/broker-process.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient, type StompHeaders } from '../support/stomp-client.js';

const POISON_ACK = 1;
const TIMEOUT_MS = 60_000;

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
after(() => browser.close());

/** Runs the real `millrace start`, with clients that close when the test ends. */
export async function startConsoleFixture(t: TestContext, options: BrokerOptions = {}, address = '127.0.0.1:0') {
  const broker = await startBrokerProcess(t, { workers: 2, ...options, args: ['--admin', address] });
  const url = String((await broker.waitForRecord('Serving HTTP on')).admin);

  async function stomp(headers: StompHeaders = {}) {
    const client = await StompClient.connect(broker.stompPort, headers);
    cleanUp(t, () => client.destroy());
    return client;
  }

  async function openWire(clientId: string) {
    const client = await OpenWireClient.connect(broker.openwirePort, {
      info: { clientId },
      wire: { maxInactivityDuration: 0 },
    });
    cleanUp(t, () => client.destroy());
    return client;
  }

  /** Sends the bodies to an empty queue, and has a consumer poison each message. */
  async function makeDeadLetters(name: string, className: string, message: string, bodies: string[]) {
    const sender = await stomp();
    for (const body of bodies) await sender.send(`/queue/${name}`, body, { persistent: true, region: 'eu' });
    await sender.disconnect();
    const consumer = await openWire('rejecter');
    await consumer.subscribe(queue(name));
    const poisonCause = { className, message, stack: [], cause: null };
    for (const _ of bodies) await consumer.acknowledge(await consumer.receive(), { ackType: POISON_ACK, poisonCause });
    await consumer.disconnect();
  }

  return { broker, url, stomp, openWire, makeDeadLetters };
}

export type ConsoleFixture = Awaited<ReturnType<typeof startConsoleFixture>>;

/** The test fails if the page throws, breaks its security policy, or asks any other server for anything. */
export async function openConsole(t: TestContext, url: string, hash = '', options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ locale: 'en-GB', viewport: { width: 1360, height: 860 }, ...options });
  context.setDefaultTimeout(TIMEOUT_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('console', (message) => {
    const isRefusal = message.text().startsWith('Failed to load resource');
    if (message.type() === 'error' && !isRefusal) faults.push(message.text());
  });
  page.on('request', (request) => {
    if (!request.url().startsWith(`${url}/`)) faults.push(`It asked for ${request.url()}`);
  });
  cleanUp(t, () => context.close());
  // After the other steps of cleaning up, which a failure here would skip.
  t.after(() => assert.deepEqual(faults, []));
  await page.goto(`${url}/${hash}`);
  return page;
}

export function pageOf(destination: string, tab = 'messages') {
  return `#/destination?${new URLSearchParams({ name: destination, tab }).toString()}`;
}

export function button(within: Page | Locator, name: string) {
  return within.getByRole('button', { name, exact: true });
}

export function rowsOf(page: Page, table: string) {
  return page.getByRole('table', { name: table }).locator('tbody tr');
}

export async function waitForCount(items: Locator, count: number) {
  if (count > 0) await items.nth(count - 1).waitFor();
  await items.nth(count).waitFor({ state: 'detached' });
}

export function waitForFocus(control: Locator) {
  return control.and(control.page().locator(':focus')).waitFor();
}

/** Confirms the topmost dialog, and waits for the notice that reports the result. */
export async function confirm(page: Page, verb: string, notice: string) {
  await button(page.getByRole('dialog').last(), verb).click();
  await page.getByRole('dialog').first().waitFor({ state: 'detached' });
  await page.getByRole('status').getByText(notice).last().waitFor();
}
