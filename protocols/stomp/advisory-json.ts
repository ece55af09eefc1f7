import { unpackEnvelope } from '../../model/envelope-codec.js';
import type { Envelope } from '../../model/envelope.js';
import type { Subject } from '../../model/subject.js';
import { outgoingMessageOf } from '../openwire/outgoing-message.js';
import { commandAbout } from '../openwire/subjects.js';

const DESTINATION_KINDS = new Set(['Queue', 'Topic', 'TempQueue', 'TempTopic']);
/** A message's bytes are of no use as JSON. */
const HIDDEN_FIELDS = new Set(['kind', 'password', 'content', 'properties', 'dataStructure']);

/**
 * What an advisory is about. ActiveMQ writes out the Java object of its OpenWire command, under the name of its class,
 * so this does the same. `textIn` gives the text of a message that an advisory is about, if it has any.
 */
export function advisoryJsonOf(subject: Subject, textIn: (envelope: Envelope) => string | null): string {
  if (subject.about !== 'message') {
    const command = commandAbout(subject);
    return JSON.stringify({ [command.kind]: command }, asActiveMqWrites);
  }
  const envelope = unpackEnvelope(subject.packed);
  const dispatch = { number: 0, redeliveries: 0, startsGroup: false, now: 0, version: Infinity };
  const message = outgoingMessageOf({ ...envelope, body: null, properties: null }, dispatch);
  return JSON.stringify({ [`ActiveMQ${message.kind}`]: { ...message, text: textIn(envelope) } }, asActiveMqWrites);
}

function asActiveMqWrites(field: string, value: unknown): unknown {
  if (value === null || HIDDEN_FIELDS.has(field)) return undefined;
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || !('kind' in value) || typeof value.kind !== 'string') return value;
  if (DESTINATION_KINDS.has(value.kind) && 'name' in value) {
    return { '@class': `ActiveMQ${value.kind}`, string: value.name, null: '' };
  }
  return field === 'objectId' ? { '@class': value.kind, ...value } : value;
}
