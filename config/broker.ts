import type { Settings } from '../model/settings.js';
import { distinctConnectors, TRANSPORT_CONNECTOR } from './connectors.js';
import { KAHADB, MANAGEMENT_CONTEXT } from './java-tuning.js';
import { TIME_STAMPING_PLUGIN } from './plugins.js';
import { POLICY_MAP } from './policies.js';
import { attribute, child, children, element, optionalChild, type FieldsOf } from './schema.js';
import { isGiven, SYSTEM_USAGE } from './system-usage.js';
import { age, count, flag, period, word } from './value-types.js';

const ATTRIBUTES = {
  brokerName: attribute(word, 'localhost', 'The name that clients are told'),
  persistent: attribute(flag, true, 'False keeps everything in memory, so that nothing survives a restart'),
  advisorySupport: attribute(flag, true, 'Announces temporary destinations, as the Java client expects'),
  rejectDurableConsumers: attribute(flag, false, 'Refuses durable subscriptions'),
  keepDurableSubsActive: attribute(
    flag,
    true,
    'False collects only persistent messages for a durable subscriber that is away',
  ),
  offlineDurableSubscriberTimeout: attribute(age(-1), -1, 'Deletes one whose subscriber is away this long; -1: never'),
  offlineDurableSubscriberTaskSchedule: attribute(period(1), 300_000, 'Time between checks for that'),
  allowTempAutoCreationOnSend: attribute(flag, false, 'A send to a missing temporary destination makes it'),
  rollbackOnlyOnAsyncException: attribute(
    flag,
    true,
    'A transaction cannot commit once an asynchronous send in it has failed',
  ),
  adjustUsageLimits: attribute(
    flag,
    true,
    'Lowers a limit that the machine cannot meet; false refuses to start instead',
  ),
} satisfies FieldsOf<Settings>;

export const BROKER = element({
  name: 'broker',
  about: 'The root, alone or inside `<beans>`.',
  settings: {
    ...ATTRIBUTES,
    transportConnectors: children([TRANSPORT_CONNECTOR], 'The ports to listen on'),
    destinationPolicy: child([POLICY_MAP], 'Settings by destination'),
    systemUsage: child([SYSTEM_USAGE], 'Limits for the whole broker'),
    plugins: optionalChild([TIME_STAMPING_PLUGIN], 'What changes messages as they arrive'),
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
    // Files often have this empty. Whatever is in it is refused by its own name.
    networkConnectors: [],
  },
  build(
    { transportConnectors, destinationPolicy, systemUsage, plugins, ...values },
    { element: broker, findings },
  ): Settings {
    if (transportConnectors.length === 0) {
      findings.warn(broker.line, 'there is no <transportConnector>, so no port is opened; add one to let clients in');
    }
    if (!values.persistent && [systemUsage.store, systemUsage.temp].some(isGiven)) {
      findings.warn(broker.line, 'storeUsage and tempUsage have no effect with persistent="false", which uses no disk');
    }
    const connectors = distinctConnectors(transportConnectors, findings);
    return { ...values, ...destinationPolicy, systemUsage, timeStamping: plugins, connectors };
  },
});
