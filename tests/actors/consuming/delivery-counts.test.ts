// Replays the commands that each client sends when its application fails with a message and its consumer then goes.
import assert from 'node:assert/strict';
import type { Consumer } from '../client.js';
import { afterRestart, redeliveryCounts, QUEUE, scenario, TOPIC } from './support.js';

const XID = '1:aa:bb';

const STEPS = {
  begin: ({ client }: Consumer) => client.call({ kind: 'begin', transaction: XID, mayRepeat: true }),
  start: ({ client }: Consumer) => client.call({ kind: 'beginBranch', xid: XID }),
  ack: (consumer: Consumer) => consumer.acknowledge('a', { transaction: XID }),
  rollback: ({ client }: Consumer) => client.call({ kind: 'rollback', transaction: XID }),
  prepare: ({ client }: Consumer) => client.call({ kind: 'advanceBranch', xid: XID, step: 'prepare' }),
  xaRollback: ({ client }: Consumer) => client.call({ kind: 'advanceBranch', xid: XID, step: 'rollback' }),
  notice: (consumer: Consumer) => consumer.acknowledge('a', { verdict: 'redelivered' }),
  /** The .NET and C++ clients send none for a message that has not failed before. */
  laterNotice: async (consumer: Consumer) => {
    if (consumer.find('a').redeliveries > 0) await consumer.acknowledge('a', { verdict: 'redelivered' });
  },
  close: (consumer: Consumer) => consumer.close(consumer.find('a').dispatch),
  closeUnknown: (consumer: Consumer) => consumer.close('unknown'),
  logOut: ({ client }: Consumer) => client.close('none'),
  crash: ({ client }: Consumer) => client.crash(),
};

const ORDERS: [name: string, steps: (keyof typeof STEPS)[], deliveries: number][] = [
  ['Java rolls back and closes', ['begin', 'ack', 'rollback', 'notice', 'close'], 1],
  ['Java rolls back twice', ['begin', 'ack', 'rollback', 'notice', 'begin', 'ack', 'rollback', 'notice', 'close'], 2],
  ['Java rolls back and is killed', ['begin', 'ack', 'rollback', 'notice', 'crash'], 1],
  ['Java recovers and closes', ['notice', 'close'], 1],
  ['Java recovers three times', ['notice', 'notice', 'notice', 'close'], 3],
  ['a message-driven bean rolls back', ['start', 'ack', 'xaRollback', 'notice', 'closeUnknown'], 1],
  ['a bean rolls back a prepared branch', ['start', 'ack', 'prepare', 'xaRollback', 'notice', 'closeUnknown'], 1],
  ['a bean is stopped within its branch', ['start', 'ack', 'closeUnknown', 'xaRollback'], 1],
  ['.NET or C++ rolls back and closes', ['begin', 'ack', 'rollback', 'laterNotice', 'close'], 1],
  [
    '.NET or C++ closes a session that names no message',
    ['begin', 'ack', 'rollback', 'laterNotice', 'closeUnknown'],
    1,
  ],
  ['.NET or C++ recovers and closes', ['laterNotice', 'close'], 1],
  ['a consumer closes before the rollback', ['begin', 'ack', 'close', 'rollback'], 1],
  ['a connection closes within a transaction', ['begin', 'ack', 'logOut'], 1],
  ['a socket breaks within a transaction', ['begin', 'ack', 'crash'], 1],
  ['a socket breaks within the second try', ['begin', 'ack', 'rollback', 'notice', 'begin', 'ack', 'crash'], 2],
];

for (const [kind, destination, options] of [
  ['a queue', QUEUE, {}],
  ['a durable subscription', TOPIC, { durableName: 'd' }],
] as const) {
  for (const [name, steps, deliveries] of ORDERS) {
    scenario(`${kind} counts ${deliveries} when ${name}`, {}, async (client, rig) => {
      const counts = [];
      for (let round = 0; round < 3; round++) {
        const consumer = await (await rig.connect('reader')).consume(destination, options);
        if (round === 0) await client.send(destination, 'a');
        counts.push(...redeliveryCounts(consumer));
        for (const step of steps) await STEPS[step](consumer);
        await consumer.client.close();
      }
      assert.deepEqual(counts, [0, deliveries, 2 * deliveries]);
    });
  }

  for (const steps of [
    ['start', 'ack', 'close', 'prepare'],
    ['start', 'ack', 'prepare', 'close'],
  ] as const) {
    scenario(`${kind} counts 1 after ${steps.join(', ')}, a restart and a rollback`, {}, async (client, rig) => {
      const consumer = await client.consume(destination, options);
      await client.send(destination, 'a');
      for (const step of steps) await STEPS[step](consumer);
      const heir = await (await afterRestart(rig)).consume(destination, options);
      await STEPS.xaRollback(heir);
      assert.deepEqual(redeliveryCounts(heir), [1]);
    });
  }
}
