import { Message } from '../../model/message/message.js';
import type { TimeStamping } from '../../model/settings/settings.js';

/** The `timeStampingBrokerPlugin`: it restarts a message's time to live by the broker's clock. */
export function applyTimeStamping(message: Message, rules: TimeStamping, now: number): Message {
  const { envelope } = message;
  const timestamp = Number(envelope.timestamp);
  const expiration = Number(envelope.expiration);
  if (timestamp <= 0) return message;
  const asked = expiration > 0 ? expiration - timestamp : rules.zeroExpirationOverride;
  const timeToLive = rules.ttlCeiling > 0 ? Math.min(asked, rules.ttlCeiling) : asked;
  if (rules.futureOnly && now + timeToLive <= expiration) return message;
  const restarted = Math.min(now + timeToLive, Number.MAX_SAFE_INTEGER);
  return Message.of({ ...envelope, timestamp: now, expiration: timeToLive > 0 ? restarted : envelope.expiration });
}
