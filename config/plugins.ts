import type { Settings, TimeStamping } from '../model/settings.js';
import { JAAS_AUTHENTICATION } from './jaas.js';
import { DISCARDING_DLQ, REDELIVERY } from './redelivery.js';
import {
  attribute,
  children,
  each,
  element,
  gathered,
  leftOut,
  marker,
  type Declaration,
  type Source,
} from './schema.js';
import { AUTHORIZATION, SIMPLE_AUTHENTICATION } from './security.js';
import { age, count, flag, text } from './value-types.js';

const TIME_STAMPING = element({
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

const STATISTICS = marker('statisticsBrokerPlugin', true, 'Answers messages to `ActiveMQ.Statistics.>` with counts.');

const NO_TRACE = 'no trace of commands is sent';
const TRACE = { broadcast: flag, maxTraceDatagramSize: count, ...each(text, 'address destination') };

const LEFT_OUT = [
  leftOut(
    'runtimeConfigurationPlugin',
    'the file is not watched; SIGHUP reloads users and certificates, and a restart the rest',
    { checkPeriod: age(0) },
  ),
  leftOut(
    'loggingBrokerPlugin',
    "clients' commands are not logged",
    each(
      flag,
      `logAll logConnectionEvents logConsumerEvents logInternalEvents logProducerEvents logSessionEvents
      logTransactionEvents perDestinationLogger`,
    ),
  ),
  leftOut('destinationsPlugin', 'its list of destinations is not read or written', { location: text }),
  leftOut('connectionDotFilePlugin', 'no graph of connections is written', { file: text }),
  leftOut('destinationDotFilePlugin', 'no graph of destinations is written', { file: text }),
  leftOut('traceBrokerPathPlugin', "messages are not stamped with the broker's name", { stampProperty: text }),
  leftOut('udpTraceBrokerPlugin', NO_TRACE, TRACE),
  leftOut('multicastTraceBrokerPlugin', NO_TRACE, { ...TRACE, timeToLive: count }),
];

const NO_PLUGINS = {
  timeStamping: null,
  statisticsPlugin: false,
  redeliveryPlugin: null,
  discardingDlqPlugin: null,
  authentication: null,
  authorization: null,
} satisfies Partial<Settings>;

type PluginSettings = Pick<Settings, keyof typeof NO_PLUGINS>;

interface Plugin {
  readonly name: string;
  readonly line: number;
  readonly fills: keyof PluginSettings;
  readonly value: unknown;
}

export interface Plugins {
  readonly settings: PluginSettings;
  /** The line of the plugin that filled a setting. */
  readonly lines: ReadonlyMap<keyof PluginSettings, number>;
}

function plugin<Key extends keyof PluginSettings>(
  fills: Key,
  declaration: Declaration<PluginSettings[Key]>,
): Declaration<Plugin> {
  return {
    ...declaration,
    build(values, source) {
      const value = declaration.build(values, source);
      return value === undefined ? undefined : { name: declaration.name, line: source.element.line, fills, value };
    },
  };
}

export const PLUGINS = gathered(
  children<Plugin | null>(
    [
      plugin('authentication', SIMPLE_AUTHENTICATION),
      plugin('authentication', JAAS_AUTHENTICATION),
      plugin('authorization', AUTHORIZATION),
      plugin('redeliveryPlugin', REDELIVERY),
      plugin('discardingDlqPlugin', DISCARDING_DLQ),
      plugin('statisticsPlugin', STATISTICS),
      plugin('timeStamping', TIME_STAMPING),
      ...LEFT_OUT,
    ],
    'At most one of each, in any order',
  ),
  combine,
);

function combine(all: readonly (Plugin | null)[], { element: wrapper, findings }: Source): Plugins {
  const settings: PluginSettings = { ...NO_PLUGINS };
  const lines = new Map<keyof PluginSettings, number>();
  for (const { name, line, fills, value } of all.filter((one) => one !== null)) {
    const earlier = lines.get(fills);
    if (earlier !== undefined)
      findings.problem(line, `<${name}> does the job of the plugin on line ${earlier}; keep one`);
    lines.set(fills, line);
    Object.assign(settings, { [fills]: value });
  }
  const authorizationLine = lines.get('authorization');
  // One that has problems of its own counts too.
  const hasAuthentication = wrapper.children.some(({ name }) => name.endsWith('AuthenticationPlugin'));
  if (authorizationLine !== undefined && !hasAuthentication) {
    findings.problem(authorizationLine, '<authorizationPlugin> would turn everyone away; add an authentication plugin');
  }
  return { settings, lines };
}
