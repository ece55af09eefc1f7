import { connect as connectTcp, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { quote } from '../../model/errors.js';
import { systemClock, type Clock } from '../clock.js';
import { findBroker } from '../in-process.js';
import type { Address } from '../options/url.js';

/** A stream that may still be connecting. */
export function dial(address: Address, tls: ConnectionOptions | undefined): Duplex {
  const { transport, host, port } = address;
  if (transport === 'vm') {
    const broker = findBroker(host);
    if (broker === undefined) throw new Error(`no broker named ${quote(host)} is running in this thread`);
    return broker.connect();
  }
  const socket =
    transport === 'tcp'
      ? connectTcp({ host, port })
      : connectTls({
          ...(isIP(host) === 0 && { servername: host }),
          ...(!address.verifyHostName && { checkServerIdentity: () => undefined }),
          ...tls,
          host,
          port,
        });
  return socket.setNoDelay(address.offer.tcpNoDelay).setKeepAlive(address.keepAlive);
}

export function clockFor([first]: readonly Address[]): Clock {
  return (first?.transport === 'vm' && findBroker(first.host)?.clock) || systemClock;
}
