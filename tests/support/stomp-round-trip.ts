import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';

/** Sends a persistent message to a queue, and checks that a subscriber gets it. */
export async function assertStompRoundTrip(port: number) {
  const body = randomUUID();
  const socket = connect(port, '127.0.0.1').setEncoding('utf8');
  socket.write('CONNECT\naccept-version:1.2\nhost:localhost\n\n\0');
  socket.write(`SEND\ndestination:/queue/${body}\npersistent:true\n\n${body}\0`);
  socket.write(`SUBSCRIBE\ndestination:/queue/${body}\nid:1\n\n\0`);
  let received = '';
  for await (const text of socket) {
    received += text;
    if (/^(MESSAGE|ERROR)\n[^\0]*\0/m.test(received)) break;
  }
  assert.match(received, new RegExp(`^MESSAGE\n[^\0]*\n\n${body}\0`, 'm'));
}
