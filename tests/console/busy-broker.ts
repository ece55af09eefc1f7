import type { TestContext } from 'node:test';
import { cleanUp } from '../support/broker-process.js';
import { queue } from '../support/openwire-client.js';
import type { ConsoleFixture } from './support.js';

export const BUSY_BROKER = {
  attributes: 'brokerName="shop-eu-1" schedulerSupport="true"',
  elements: `
    <destinationPolicy><policyMap><policyEntries>
      <policyEntry queue="exports" memoryLimit="64kb"><pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>
    </policyEntries></policyMap></destinationPolicy>
    <systemUsage><systemUsage>
      <memoryUsage><memoryUsage limit="16mb"/></memoryUsage>
      <storeUsage><storeUsage limit="64mb"/></storeUsage>
      <tempUsage><tempUsage limit="64mb"/></tempUsage>
    </systemUsage></systemUsage>`,
};

function order(number: number) {
  const lines = [{ sku: `A-${100 + (number % 37)}`, quantity: 1 + (number % 3), price: 19.9 }];
  return JSON.stringify({ order: 48_200 + number, customer: `c-${900 + ((number * 7) % 83)}`, lines, gift: false });
}

/** A shop's broker, with something to show on every page, and traffic until the test ends. */
export async function makeBusy(t: TestContext, fixture: ConsoleFixture) {
  const orders = (count: number) => Array.from({ length: count }, (_, number) => order(number));
  await fixture.makeDeadLetters(
    'payments.capture',
    'shop.payments.DeclinedException',
    'The card has expired',
    orders(14),
  );
  await fixture.makeDeadLetters('payments.capture', 'java.net.SocketTimeoutException', 'Read timed out', orders(5));
  await fixture.makeDeadLetters('email.outbound', 'jakarta.mail.AddressException', 'Missing final @domain', orders(2));

  const away = await fixture.stomp({ 'client-id': 'audit-service' });
  await away.subscribe('/topic/prices', { 'activemq.subscriptionName': 'price-history' });
  await away.disconnect();

  const stalled = await fixture.openWire('fulfilment-1');
  await stalled.subscribe(queue('orders.fulfil'), { prefetchSize: 10 });
  const picky = await fixture.openWire('invoicing');
  await picky.subscribe(queue('invoices'), { selector: "region = 'us'" });
  const exporter = await fixture.openWire('report-exporter');
  for (let part = 0; part < 8; part++)
    exporter.write(
      exporter.message(
        queue('exports'),
        new Uint8Array(16_000).map((_, at) => at),
      ),
    );

  const shop = await fixture.stomp({ 'client-id': 'storefront' });
  const kept = { persistent: true, region: 'eu' };
  await Promise.all(orders(1200).map((body) => shop.send('/queue/orders.fulfil', body, kept)));
  await Promise.all(orders(86).map((body) => shop.send('/queue/invoices', body, kept)));
  await shop.send(`/queue/${'a.very.long.name.'.repeat(20)}end`, 'word'.repeat(500));
  await shop.send('/queue/reminders', order(1), { ...kept, AMQ_SCHEDULED_DELAY: 5_400_000 });
  await shop.send('/queue/reports', 'Run the nightly report', { ...kept, AMQ_SCHEDULED_CRON: '0 3 * * *' });

  const worker = await fixture.stomp({ 'client-id': 'search-indexer' });
  for (const name of ['/queue/search.index', '/queue/email.outbound', '/topic/prices']) await worker.subscribe(name);
  let tick = 0;
  const traffic = setInterval(() => {
    tick++;
    worker.frames.length = 0;
    for (let n = 0; n < 12 + 6 * Math.sin(tick / 40); n++)
      shop.write('SEND', { destination: '/queue/search.index' }, order(n));
    const destination = ['/queue/email.outbound', '/topic/prices', '/queue/orders.fulfil'][tick % 3] ?? '';
    shop.write('SEND', { destination, ...kept }, order(tick));
  }, 100);
  cleanUp(t, () => clearInterval(traffic));
}
