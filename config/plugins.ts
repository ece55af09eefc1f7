import type { TimeStamping } from '../model/settings.js';
import { attribute, element } from './schema.js';
import { age, flag } from './value-types.js';

export const TIME_STAMPING_PLUGIN = element({
  name: 'timeStampingBrokerPlugin',
  about: "Stamps each message with the broker's clock, and counts its time to live from then.",
  settings: {
    futureOnly: attribute(flag, false, 'Leaves a message alone unless that would make it expire later'),
    ttlCeiling: attribute(age(0), 0, 'The longest time to live, for messages that have one; 0: no ceiling'),
    zeroExpirationOverride: attribute(age(0), 0, 'The time to live of a message that has none; 0: for ever'),
  },
  noEffect: { processNetworkMessages: flag },
  build: (values): TimeStamping => values,
});
