import type { XATransactionId } from '../../protocols/openwire/codec/commands.js';
import { make } from '../protocols/openwire-codec-support.js';
import type { OpenWireClient } from './openwire-client.js';

const STEPS = { begin: 0, prepare: 1, commit: 3, rollback: 4, recover: 5, end: 7 };

export function xid(name: string): XATransactionId {
  return {
    kind: 'XATransactionId',
    formatId: 1,
    globalTransactionId: Buffer.from(name),
    branchQualifier: Buffer.from('branch'),
  };
}

function info(client: OpenWireClient, step: keyof typeof STEPS, transactionId: XATransactionId | null) {
  const connectionId = { kind: 'ConnectionId', value: client.connectionId } as const;
  return make('TransactionInfo', { connectionId, transactionId, type: STEPS[step] });
}

export function xaStep(client: OpenWireClient, step: Exclude<keyof typeof STEPS, 'recover'>, name: string) {
  return client.request(info(client, step, xid(name)));
}

/** The names of the prepared branches. */
export async function xaRecover(client: OpenWireClient) {
  client.write({ ...info(client, 'recover', null), responseRequired: true });
  const { data } = await client.next('DataArrayResponse');
  return (data ?? []).map((id) => String(id?.kind === 'XATransactionId' && id.globalTransactionId));
}
