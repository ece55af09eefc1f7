import { DEFAULT_PRIORITY, NO_HEADERS, type Envelope } from '../../model/message/envelope.js';
import { SMALL_BODY } from '../support/sender-receiver.js';

/** A message as a client might send it. */
export const SAMPLE = {
  destination: 'queue://shop.orders',
  producerId: 'ID:client-40123-1700000000000-1:1:1:1',
  sequence: 123_456,
  persistent: true,
  priority: DEFAULT_PRIORITY,
  timestamp: 1_700_000_000_000,
  expiration: 0,
  brokerInTime: 1_700_000_000_001,
  properties: null,
  bodyType: 'bytes',
  compressed: false,
  body: Buffer.alloc(SMALL_BODY, 'x'),
  headers: NO_HEADERS,
} as const satisfies Envelope;
