import type { AdvisoryPayload } from '../../../model/message/advisory-payload.js';
import { unpackEnvelope } from '../../../model/message/envelope-codec.js';
import type { Envelope } from '../../../model/message/envelope.js';
import { advisoryCommandOf } from '../../openwire/advisory-commands.js';
import { outgoingMessageOf } from '../../openwire/outgoing-message.js';
import type { Notation } from './transformation.js';
import { writeXml } from './xml.js';
import type { XStreamElement } from './xstream-element.js';

type TextReader = (envelope: Envelope) => string | null;

const DESTINATION_KINDS = new Set(['Queue', 'Topic', 'TempQueue', 'TempTopic']);
/** A message's bytes are of no use as text. */
const HIDDEN_FIELDS = new Set(['kind', 'password', 'content', 'properties', 'dataStructure']);

/**
 * Serializes an advisory's payload. Like ActiveMQ, it writes the fields of the OpenWire command under the name of its
 * Java class. `textIn` returns the text of a message in the payload, if there is any.
 */
export function writeAdvisory(payload: AdvisoryPayload, notation: Notation, textIn: TextReader): string {
  const json = jsonOf(payload, textIn);
  return notation === 'json'
    ? json
    : elementsOf(JSON.parse(json) as object)
        .map(writeXml)
        .join('');
}

function elementsOf(fields: object): XStreamElement[] {
  return Object.entries(fields).flatMap(([name, all]: [string, unknown]) =>
    name === '@class' ? [] : [all].flat().map((value) => elementOf(name, value)),
  );
}

function elementOf(name: string, value: unknown): XStreamElement {
  if (name === 'null') return { name, content: [] };
  if (typeof value !== 'object' || value === null) return { name, content: String(value) };
  return { name, content: elementsOf(value), ...('@class' in value && { className: String(value['@class']) }) };
}

function jsonOf(payload: AdvisoryPayload, textIn: TextReader): string {
  if (payload.about !== 'message') {
    const command = advisoryCommandOf(payload);
    return JSON.stringify({ [command.kind]: command }, asActiveMqWrites);
  }
  const envelope = unpackEnvelope(payload.packed);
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
