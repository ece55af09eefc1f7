// Request and reply: the reply comes back on a temporary queue that the client manages.
import { connect } from 'millrace/client';

const url = process.env.BROKER_URL ?? 'tcp://127.0.0.1:61616';

await using server = await connect(url);
await server.handle('queue://example.sums', async (request) => {
  const terms = request.json<number[]>();
  await request.reply(terms.reduce((sum, term) => sum + term, 0));
});

await using client = await connect(url);
const reply = await client.request('queue://example.sums', [1, 2, 3], { persistent: false });
console.log(`1 + 2 + 3 = ${reply.json<number>()}`);
