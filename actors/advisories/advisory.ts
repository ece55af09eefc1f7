import type { Destination } from '../../model/destination.js';
import { NO_HEADERS } from '../../model/envelope.js';
import type { Message } from '../../model/message.js';
import type { Subject } from '../../model/subject.js';
import type { Context } from '../system/context.js';
import { encodeFields, ownMessage, text, type Fields } from '../system/own-message.js';

export function advisoryOf(context: Context, topic: Destination, subject: Subject | null, fields: Fields): Message {
  const { brokerId, settings, uris } = context;
  return ownMessage(context, topic, {
    priority: 0,
    properties: encodeFields({
      originBrokerId: text(brokerId),
      originBrokerName: text(settings.brokerName),
      originBrokerURL: text(uris[0] ?? `vm://${settings.brokerName}`),
      ...fields,
    }),
    headers: { ...NO_HEADERS, type: 'Advisory', subject },
  });
}
