import type { Settings } from '../model/settings.js';
import { distinctConnectors, TRANSPORT_CONNECTOR } from './connectors.js';
import { KAHADB, MANAGEMENT_CONTEXT } from './java-tuning.js';
import { POLICY_MAP } from './policies.js';
import { attribute, child, children, element, type FieldsOf } from './schema.js';
import { SYSTEM_USAGE } from './system-usage.js';
import { age, count, flag, period, word } from './value-types.js';

const ATTRIBUTES = {
  brokerName: attribute(word, 'localhost', 'The name that clients are told'),
  persistent: attribute(flag, true, 'False keeps everything in memory, so that nothing survives a restart'),
  advisorySupport: attribute(flag, true, 'Announces temporary destinations, as the Java client expects'),
  rejectDurableConsumers: attribute(flag, false, 'Refuses durable subscriptions'),
  keepDurableSubsActive: attribute(flag, true, 'A durable subscription collects while its subscriber is away'),
  offlineDurableSubscriberTimeout: attribute(age(-1), -1, 'Deletes one whose subscriber is away this long; -1: never'),
  offlineDurableSubscriberTaskSchedule: attribute(period(1), 300_000, 'Time between checks for that'),
} satisfies FieldsOf<Settings>;

export const BROKER = element({
  name: 'broker',
  about: 'The root, alone or inside `<beans>`.',
  settings: {
    ...ATTRIBUTES,
    transportConnectors: children([TRANSPORT_CONNECTOR], 'The ports to listen on'),
    destinationPolicy: child([POLICY_MAP], 'Settings by destination'),
    systemUsage: child([SYSTEM_USAGE], 'Limits for the whole broker'),
  },
  noEffect: {
    useJmx: flag,
    managementContext: [MANAGEMENT_CONTEXT],
    populateUserNameInMBeans: flag,
    mbeanInvocationTimeout: age(0),
    persistenceAdapter: [KAHADB],
    storeOpenWireVersion: count,
    dedicatedTaskRunner: flag,
    taskRunnerPriority: count,
    persistenceThreadPriority: count,
    useShutdownHook: flag,
    useLoggingForShutdownErrors: flag,
    systemExitOnShutdown: flag,
    startAsync: flag,
    // Files often have these empty. Whatever is in them is refused by its own name.
    plugins: [],
    networkConnectors: [],
  },
  build({ transportConnectors, destinationPolicy, systemUsage, ...values }, { element: broker, findings }): Settings {
    if (transportConnectors.length === 0) {
      findings.warn(broker.line, 'there is no <transportConnector>, so no port is opened; add one to let clients in');
    }
    const connectors = distinctConnectors(transportConnectors, findings);
    return { ...values, ...destinationPolicy, ...systemUsage, connectors };
  },
});
