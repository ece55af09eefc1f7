import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { ClientCommand } from '../../actors/client.js';
import { MAX_PRODUCERS_PER_CONNECTION, MAX_SESSIONS_PER_CONNECTION } from '../../model/limits.js';
import { MAX_SHORT } from '../../protocols/openwire/codec/limits.js';
import { wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import { CommandWriter } from '../../protocols/openwire/command-writer.js';
import { OpenWireConnectionState } from '../../protocols/openwire/connection-state.js';
import { MAX_LISTED_BRANCHES, transactionCommandOf, transactionNameOf } from '../../protocols/openwire/transactions.js';
import { startProtocolRig } from '../support/recording-transport.js';
import { decodeAll, decoderFor, JAVA_DEFAULTS, make } from './openwire-codec-support.js';

const connectionId = 'ID:c';

test('an OpenWire connection has so many sessions and producers', () => {
  const objects = new OpenWireConnectionState(connectionId);
  const session = (value: number) => ({ kind: 'SessionId', connectionId, value }) as const;
  const producer = (value: number) => ({ kind: 'ProducerId', connectionId, sessionId: 0, value }) as const;
  for (let value = 0; value < MAX_SESSIONS_PER_CONNECTION; value++) objects.addSession(session(value));
  for (let value = 0; value < MAX_PRODUCERS_PER_CONNECTION; value++) objects.addProducer(producer(value), false);
  assert.throws(() => objects.addSession(session(-2)), /at most 100000 sessions/);
  assert.throws(() => objects.addProducer(producer(-2), false), /at most 100000 producers/);
  objects.removeSession(session(0));
  objects.addSession(session(0));
  objects.addProducer(producer(-2), false);
});

test('each part of an xid has at most 1024 bytes', () => {
  for (const part of ['globalTransactionId', 'branchQualifier']) {
    const nameWith = (bytes: number) => transactionNameOf(make('XATransactionId', { [part]: Buffer.alloc(bytes) }));
    assert.ok(nameWith(1024));
    assert.throws(() => nameWith(1025), /at most 1024 bytes/);
  }
});

test('recover lists as many prepared branches as a response can hold', async () => {
  const { transport, host, openwire } = await startProtocolRig();
  const writer = new CommandWriter(transport, host, openwire);
  const settings = writer.completeHandshake(
    wireFormatInfoOf({ ...JAVA_DEFAULTS, cache: false }, { name: 'Test', version: '1' }),
  );
  transport.output.take();
  const recover: ClientCommand = transactionCommandOf(make('TransactionInfo', { type: 5 }), writer, () => {});
  assert.ok(recover.kind === 'listBranches');
  recover.found(Array.from({ length: MAX_SHORT + 1 }, (_, format) => `${format}:01:02`));
  recover.respond?.(null);
  const [response] = decodeAll(decoderFor(settings), [transport.output.take()]);
  assert.ok(response?.kind === 'DataArrayResponse');
  assert.equal(response.data?.length, MAX_LISTED_BRANCHES);
});
