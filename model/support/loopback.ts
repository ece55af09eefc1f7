import { BlockList, isIP } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8, 'ipv4');
LOOPBACK.addAddress('::1', 'ipv6');

/** Whether an address, or a name that needs no look-up, can only mean this machine. */
export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? /(^|\.)localhost$/i.test(host) : LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6');
}
