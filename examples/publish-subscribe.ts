// Publish and subscribe: each subscriber gets a copy, and a durable subscriber also gets those sent while it was away.
import { connect } from 'millrace/client';

const PRICES = 'topic://example.prices';

await using connection = await connect(process.env.BROKER_URL ?? 'tcp://127.0.0.1:61616', { clientId: 'example' });

const alerts = await connection.consume(PRICES, { selector: 'change < -5' });
const away = await connection.consume(PRICES, { durable: 'archive' });
await away.close();

await connection.send(PRICES, 'tea', { properties: { change: 0.5 } });
await connection.send(PRICES, 'coffee', { properties: { change: -7.5 } });

const alert = await alerts.receive();
console.log(`alert: ${alert?.text()}`);
await alert?.ack();

for await (const message of await connection.consume(PRICES, { durable: 'archive' })) {
  console.log(`archive: ${message.text()}`);
  await message.ack();
  if (message.text() === 'coffee') break;
}
await connection.unsubscribe('archive');
