import type { Destination } from '../../../model/destination/destination.js';
import { decodePrimitiveMap } from '../../../model/message/primitives.js';
import type { Client, Consumer, Received, SendOptions } from '../client.js';
import type { Rig } from '../rig.js';

export const SCHEDULING = 'schedulerSupport="true"';

export function virtualDestinationsXml(destinations: string) {
  const interceptor = `<virtualDestinationInterceptor><virtualDestinations>${destinations}</virtualDestinations></virtualDestinationInterceptor>`;
  return `<destinationInterceptors>${interceptor}</destinationInterceptors>`;
}

export function withProperties(properties: Record<string, string | number>, options: SendOptions = {}): SendOptions {
  return { ...options, properties: Object.entries(properties).flatMap(([name, value]) => [name, String(value)]) };
}

export function propertyOf(received: Received | undefined, name: string) {
  return received?.message.properties.get(name)?.value;
}

/** Returns the messages that a browser sees in each queue. */
export async function contentsOf(client: Client, ...queues: Destination[]) {
  const found = [];
  for (const queue of queues) {
    const browser = await client.consume(queue, { browser: true });
    await browser.close();
    found.push(browser.texts);
  }
  return found;
}

export function exists(rig: Rig, destination: Destination) {
  return rig.systems.map(({ routes }) => routes.has(destination)).includes(true);
}

export function addProducer(client: Client, destinations: Destination[], number = 1) {
  return client.call({ kind: 'addProducer', id: `${client.connectionId}:1:${number}`, destinations, windowSize: 0 });
}

/** A temporary queue, with a consumer on it. */
export async function replyQueueOf(client: Client) {
  const destination: Destination = `temp-queue://${client.connectionId}:1`;
  await client.call({ kind: 'createDestination', destination });
  return { replyTo: destination, replies: await client.consume(destination) };
}

export function mapsOf({ received }: Consumer) {
  return received.map(({ message }) => {
    const fields = decodePrimitiveMap(message.envelope.body ?? Buffer.alloc(0)) ?? [];
    return Object.fromEntries(
      [...fields].map(([name, { value }]) => [name, typeof value === 'bigint' ? Number(value) : value]),
    );
  });
}
