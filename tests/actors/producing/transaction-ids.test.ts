import assert from 'node:assert/strict';
import { afterRestart, QUEUE, scenario } from '../consuming/support.js';

const XID = '86:01ff:0a';

scenario('a message names the transaction that sent it, also after a restart', {}, async (client, rig) => {
  await client.send(QUEUE, 'plain');
  await client.call({ kind: 'begin', transaction: 'tx', number: 7, mayRepeat: false });
  await client.send(QUEUE, 'local', { transaction: 'tx', headers: { type: 'kept' } });
  await client.call({ kind: 'commit', transaction: 'tx', awaited: true });
  await client.call({ kind: 'beginBranch', xid: XID });
  await client.send(QUEUE, 'branch', { transaction: XID });
  await client.call({ kind: 'advanceBranch', xid: XID, step: 'commitAtOnce' });

  const back = await afterRestart(rig);
  for (const [condition, text] of [
    ['IS NULL', 'plain'],
    [`= 'TX:${client.connectionId}:7' AND JMSType = 'kept'`, 'local'],
    ["= 'XID:[86,globalId=1ffffffff,branchId=a]'", 'branch'],
  ]) {
    assert.deepEqual((await back.consume(QUEUE, { selector: `JMSXProducerTXID ${condition}` })).texts, [text]);
  }
});

scenario('transactions that have only a name get ids that differ', {}, async (client) => {
  for (const text of ['a', 'b']) {
    await client.call({ kind: 'begin', transaction: 'same', mayRepeat: false });
    await client.send(QUEUE, text, { transaction: 'same' });
    await client.call({ kind: 'commit', transaction: 'same', awaited: true });
  }
  const { received } = await client.consume(QUEUE);
  assert.equal(new Set(received.map(({ message }) => message.envelope.headers.transactionId)).size, 2);
});
