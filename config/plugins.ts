import type { Settings, TimeStamping } from '../model/settings.js';
import type { Findings } from './findings.js';
import { DISCARDING_DLQ, REDELIVERY } from './redelivery.js';
import { attribute, children, element, gathered, marker, type Declaration } from './schema.js';
import { AUTHORIZATION, SIMPLE_AUTHENTICATION } from './security.js';
import { age, flag } from './value-types.js';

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
  children(
    [
      plugin('authentication', SIMPLE_AUTHENTICATION),
      plugin('authorization', AUTHORIZATION),
      plugin('redeliveryPlugin', REDELIVERY),
      plugin('discardingDlqPlugin', DISCARDING_DLQ),
      plugin('statisticsPlugin', STATISTICS),
      plugin('timeStamping', TIME_STAMPING),
    ],
    'At most one of each, in any order',
  ),
  (all, { findings }) => combine(all, findings),
);

function combine(all: readonly Plugin[], findings: Findings): Plugins {
  const settings: PluginSettings = { ...NO_PLUGINS };
  const lines = new Map<keyof PluginSettings, number>();
  for (const { name, line, fills, value } of all) {
    const earlier = lines.get(fills);
    if (earlier !== undefined)
      findings.problem(line, `<${name}> does the job of the plugin on line ${earlier}; keep one`);
    lines.set(fills, line);
    Object.assign(settings, { [fills]: value });
  }
  const authorizationLine = lines.get('authorization');
  if (authorizationLine !== undefined && settings.authentication === null) {
    findings.problem(authorizationLine, '<authorizationPlugin> would turn everyone away; add an authentication plugin');
  }
  return { settings, lines };
}
