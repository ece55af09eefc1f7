import type { XmlElement } from '../config/xml/parse-xml.js';
import type { Option } from './option-tree.js';
import type { Behaviour, DeadLetterOptions, PolicyOptions, RedeliveryOptions, UserOptions } from './options.js';

/** Lists the keys of a type. The compiler checks that none is missing or extra. */
function keysOf<Options>(keys: Record<keyof Options, 0>): (keyof Options & string)[] {
  // An object literal has no keys but those of its type.
  return Object.keys(keys) as (keyof Options & string)[];
}

export const BEHAVIOUR_KEYS = keysOf<Behaviour>({
  destinations: 0,
  policies: 0,
  users: 0,
  redeliveryPolicy: 0,
  schedulerSupport: 0,
  advisorySupport: 0,
  memoryLimit: 0,
  storeLimit: 0,
  tempLimit: 0,
  sendFailIfNoSpace: 0,
});
const POLICY_KEYS = keysOf<PolicyOptions>({
  memoryLimit: 0,
  producerFlowControl: 0,
  prioritizedMessages: 0,
  allConsumersExclusiveByDefault: 0,
  expireMessagesPeriod: 0,
  pendingMessageLimit: 0,
  deadLetters: 0,
});
const DEAD_LETTER_KEYS = keysOf<DeadLetterOptions>({
  queue: 0,
  prefix: 0,
  processExpired: 0,
  processNonPersistent: 0,
  enableAudit: 0,
  expiration: 0,
});
const USER_KEYS = keysOf<UserOptions>({ username: 0, password: 0, groups: 0 });
const REDELIVERY_KEYS = keysOf<RedeliveryOptions>({
  maximumRedeliveries: 0,
  initialRedeliveryDelay: 0,
  redeliveryDelay: 0,
  useExponentialBackOff: 0,
  backOffMultiplier: 0,
  maximumRedeliveryDelay: 0,
});

/** Translates the options into the equivalent children of `<broker>`. */
export function behaviourElements(root: Option, given: Record<keyof Behaviour, Option>): XmlElement[] {
  const { destinations, policies, users, redeliveryPolicy, memoryLimit, storeLimit, tempLimit, sendFailIfNoSpace } =
    given;
  const limits = Object.entries({ memoryUsage: memoryLimit, storeUsage: storeLimit, tempUsage: tempLimit })
    .filter(([, limit]) => limit.isGiven)
    .flatMap(([name, limit]) => limit.wrap([name], [limit.element(name, { limit })]));
  return [
    ...root.wrap(['systemUsage'], [root.element('systemUsage', { sendFailIfNoSpace }, limits)]),
    // A name may include its kind, as in `topic://prices`, which overrides the element's name.
    ...destinations.wrap(
      ['destinations'],
      destinations.items().map((name) => name.element('queue', { physicalName: name })),
    ),
    ...policies.wrap(
      ['destinationPolicy', 'policyMap', 'policyEntries'],
      policies.entries().map(([pattern, policy]) => policyEntry(pattern, policy)),
    ),
    ...root.wrap(['plugins'], [...authenticationPlugin(users), ...redeliveryPlugin(redeliveryPolicy)]),
  ];
}

function policyEntry(pattern: string, policy: Option): XmlElement {
  const { pendingMessageLimit: limit, deadLetters, ...attributes } = policy.fields(POLICY_KEYS);
  const limitStrategy = limit.isGiven ? [limit.element('constantPendingMessageLimitStrategy', { limit })] : [];
  return policy.element('policyEntry', { queue: policy.as(pattern), ...attributes }, [
    ...limit.wrap(['pendingMessageLimitStrategy'], limitStrategy),
    ...deadLetters.wrap(['deadLetterStrategy'], deadLetters.isGiven ? [deadLetterStrategy(deadLetters)] : []),
  ]);
}

function deadLetterStrategy(strategy: Option): XmlElement {
  if (strategy.value === false) return strategy.element('discarding');
  const { queue, prefix, ...attributes } = strategy.fields(DEAD_LETTER_KEYS);
  if (prefix.isGiven) {
    if (queue.isGiven) strategy.refuse('has both queue and prefix; keep one');
    return strategy.element('individualDeadLetterStrategy', {
      ...attributes,
      queuePrefix: prefix,
      topicPrefix: prefix,
    });
  }
  const named = queue.isGiven ? [queue.element('queue', { physicalName: queue })] : [];
  return strategy.element('sharedDeadLetterStrategy', attributes, queue.wrap(['deadLetterQueue'], named));
}

function authenticationPlugin(users: Option): XmlElement[] {
  if (!users.isGiven) return [];
  const accounts = users.items().map((user) => {
    const { groups, ...login } = user.fields(USER_KEYS);
    const names = groups.items().map((group) => group.text());
    return user.element('authenticationUser', { ...login, groups: groups.as(names.join(',') || undefined) });
  });
  return [users.element('simpleAuthenticationPlugin', {}, users.wrap(['users'], accounts))];
}

function redeliveryPlugin(policy: Option): XmlElement[] {
  if (!policy.isGiven) return [];
  const wrappers = ['redeliveryPlugin', 'redeliveryPolicyMap', 'redeliveryPolicyMap', 'defaultEntry'];
  return policy.wrap(wrappers, [policy.element('redeliveryPolicy', policy.fields(REDELIVERY_KEYS))]);
}
