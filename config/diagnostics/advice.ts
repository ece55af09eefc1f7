/** What to do about an unsupported part of ActiveMQ, where there is more to say than "remove it". */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/NetworkConnector|^networkConnector/, 'Millrace is one broker, so remove it and point all clients at this one'],
  [
    /LDAPAuthorizationMap/i,
    'starting without it would change who may do what, so write the rights as an <authorizationMap>',
  ],
  [/^jaas/, 'starting without it would change who gets in, so use <jaasAuthenticationPlugin> with passwords'],
  [
    /^replicatedLevelDB$|database-locker$/,
    'a standby needs the store in PostgreSQL, so use <jdbcPersistenceAdapter>, or remove it to run one broker',
  ],
  [
    /PersistenceAdapter|^(levelDB|journaledJDBC|persistenceFactory)$/,
    'Millrace keeps messages in a local folder or in PostgreSQL, so remove it or use <jdbcPersistenceAdapter>',
  ],
  [
    /\.jasypt\.|\.(ActiveMQEncryptor|Encryptable\w+Configurer)$/,
    "it cannot decrypt ENC(…), so give plain values through Spring's PropertyPlaceholderConfigurer",
  ],
  [/^jms(Queue|Topic)Connector$/, 'run the bridge as a client of its own'],
  [/^mirroredQueue$/, 'use a <compositeQueue> with forwardOnly="false"'],
];

export function adviceOn(name: string): string | undefined {
  return ADVICE.find(([names]) => names.test(name))?.[1];
}
