// A message names the transaction that sent it as `TX:<connection id>:<number>` or, for an XA branch, by its xid's name:
// `<format>:<global id in hex>:<qualifier in hex>`.

export const LOCAL_TRANSACTION_PREFIX = 'TX:';

export function localTransactionIdOf(connectionId: string, number: number | bigint): string {
  return `${LOCAL_TRANSACTION_PREFIX}${connectionId}:${number}`;
}

/** The `JMSXProducerTXID`, as the Java client prints it. */
export function formatTransactionId(id: string): string {
  if (id.startsWith(LOCAL_TRANSACTION_PREFIX)) return id;
  const [format, global = '', qualifier = ''] = id.split(':');
  return `XID:[${format},globalId=${javaHexOf(global)},branchId=${javaHexOf(qualifier)}]`;
}

/** Java widens each byte to a signed int, and prints that without leading zeros. */
function javaHexOf(hex: string): string {
  return Array.from(new Int8Array(Buffer.from(hex, 'hex')), (byte) => (byte >>> 0).toString(16)).join('');
}
