import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { digestPassword } from '../../model/support/passwords.js';
import { assertLines, assertRefused, broker, install, parse, problemsOf, withPlugins } from './support.js';

const ANN = '<authenticationUser username="ann" password="pw" groups="a, b,"/>';
const PROPERTIES_MODULE = 'org.apache.activemq.jaas.PropertiesLoginModule';
const GUEST_MODULE = 'org.apache.activemq.jaas.GuestLoginModule';
const FILES = `org.apache.activemq.jaas.properties.user="users.properties"
  org.apache.activemq.jaas.properties.group="groups.properties"`;

function simple(users: string, attributes = '') {
  return `<simpleAuthenticationPlugin ${attributes}><users>${users}</users></simpleAuthenticationPlugin>`;
}

function authorization(map: string) {
  return `<authorizationPlugin><map><authorizationMap>${map}</authorizationMap></map></authorizationPlugin>`;
}

function account(userName: string, password: string, ...groups: string[]) {
  return { userName, groups, passwordDigest: digestPassword(password) };
}

function jaas(t: TestContext, files: Record<string, string | Buffer> = {}) {
  return install(t, {
    'activemq.xml': withPlugins('<jaasAuthenticationPlugin configuration="activemq"/>'),
    'login.config': `activemq {\n${PROPERTIES_MODULE} required ${FILES};\n};`,
    'users.properties': 'ann=pw',
    'groups.properties': 'a=ann',
    ...files,
  });
}

test('reads users, and who a client without a name is', () => {
  assert.deepEqual(parse(withPlugins(simple(ANN))).settings.authentication, {
    users: [account('ann', 'pw', 'a', 'b')],
    anonymous: null,
  });
  const open = simple('', 'anonymousAccessAllowed="true" anonymousGroup="guests"');
  assert.deepEqual(parse(withPlugins(open)).settings.authentication?.anonymous, {
    userName: 'anonymous',
    groups: ['guests'],
  });
});

test('of two users with one name the later counts, and spaces are part of a password', () => {
  const { settings, warnings } = parse(
    withPlugins(simple(`${ANN}\n<authenticationUser username="ann" password="x "/>`)),
  );
  assert.deepEqual(settings.authentication?.users, [account('ann', 'x ')]);
  assertLines(warnings, /:1: line 2 replaces this user/, /:2: password starts or ends with a space/);
});

test('reads rights, and adds the default entry to every queue and topic', () => {
  const map = `<authorizationEntries><authorizationEntry queue="A.>,B" read="*" write="a, b"/></authorizationEntries>
    <defaultEntry><authorizationEntry admin="a"/></defaultEntry>
    <tempDestinationAuthorizationEntry><tempDestinationAuthorizationEntry read="b"/></tempDestinationAuthorizationEntry>`;
  const rights = parse(withPlugins(authorization(map) + simple(ANN))).settings.authorization;
  const [named, byDefault] = [
    { read: ['*'], write: ['a', 'b'], admin: [] },
    { read: [], write: [], admin: ['a'] },
  ];
  assert.deepEqual(rights?.entries, [
    { destination: 'queue://A.>', grants: named },
    { destination: 'queue://B', grants: named },
    { destination: 'queue://>', grants: byDefault },
    { destination: 'topic://>', grants: byDefault },
  ]);
  assert.deepEqual(rights?.temporaryGrants, { read: ['b'], write: [], admin: [] });
});

test('refuses what would let in other clients than ActiveMQ does', () => {
  assertRefused(withPlugins(authorization('')), /add an authentication plugin/);
  assertRefused(withPlugins(`${simple(ANN)}<authorizationPlugin/>`), /has no <map>/);
  assertRefused(withPlugins(`${simple(ANN)}\n${simple(ANN)}`), /:2: .*keep one/);
  assertRefused(withPlugins(`<jaasDualAuthenticationPlugin/>${authorization('')}`), /jaasDualAuthenticationPlugin/);
  const byUser = '<authorizationEntries><authorizationEntry queue="A" groupClass="a.User"/></authorizationEntries>';
  assertRefused(withPlugins(simple(ANN) + authorization(byUser)), /does not support groupClass/);
});

test('a port beyond loopback gets a warning if anyone may use it', () => {
  const warningsOn = (host: string, plugins = '') => parse(withPlugins(plugins).replace('127.0.0.1', host)).warnings;
  for (const host of ['0.0.0.0', '[::]', 'broker.example']) assertLines(warningsOn(host), /no authentication/);
  for (const host of ['127.0.0.2', '[::1]', 'localhost']) assertLines(warningsOn(host));
  const anonymous = simple(ANN, 'anonymousAccessAllowed="true"');
  assertLines(warningsOn('0.0.0.0', simple(ANN)));
  assertLines(warningsOn('0.0.0.0', anonymous), /add an <authorizationPlugin>/);
  assertLines(warningsOn('0.0.0.0', anonymous + authorization('')));
});

test('a WebSocket port beyond loopback that asks no password gets a warning that names allowedOrigins', () => {
  const warningsOn = (uri: string, plugins = '') =>
    parse(withPlugins(plugins).replace('tcp://127.0.0.1:61616', uri)).warnings;
  const anonymous = simple(ANN, 'anonymousAccessAllowed="true"') + authorization('');
  assertLines(warningsOn('ws://0.0.0.0:1'), /no authentication/, /allowedOrigins/);
  assertLines(warningsOn('ws://0.0.0.0:1', anonymous), /allowedOrigins/);
  assertLines(warningsOn('ws://0.0.0.0:1?allowedOrigins=https://a.example', anonymous));
  assertLines(warningsOn('ws://0.0.0.0:1', simple(ANN)));
  assertLines(warningsOn('ws://127.0.0.1:1'));
});

const LEAKS: Record<string, [string, RegExp]> = {
  encrypted: [withPlugins(simple('<authenticationUser username="a" password="ENC(hunter2)"/>')), /ENC\(…\)/],
  'like a placeholder': [withPlugins(simple('<authenticationUser username="a" password="a${hunter2}"/>')), /no value/],
  'like an expression': [withPlugins(simple('<authenticationUser username="a" password="#{hunter2}"/>')), /Spring/],
  'under a misspelt name': [withPlugins(simple('<authenticationUser username="a" pasword="hunter2"/>')), /password\?/],
  'outside its tag': [withPlugins(simple('<authenticationUser username="a"/> password="hunter2"/>')), /the text in/],
  'in broken XML': [withPlugins(simple('<authenticationUser username="a" password="a&hunter2"/>')), /bare "&"/],
  'in a URI': [broker().replace('tcp://', 'tcp://ann:hunter2@'), /uri cannot be/],
  'in the options of a bad URI': [broker().replace(':61616', ':x?keyStorePassword=a&amp;hunter2'), /uri cannot be/],
};
for (const [where, [xml, problem]] of Object.entries(LEAKS)) {
  test(`a password is in no message when it is ${where}`, () => {
    const problems = problemsOf(xml).join('\n');
    assert.match(problems, problem);
    assert.doesNotMatch(problems, /hunter2/);
  });
}

test('JAAS: reads the entry that is named, with its users and groups', (t) => {
  const { load } = jaas(t, {
    'login.config': `\uFEFF/* 登录\r\n */ ldap { a.LdapModule required connectionPassword=x; }; // not used\r
      "activemq" { ${PROPERTIES_MODULE} REQUISITE ${FILES}; };`,
    'users.properties': '\uFEFF# 用户\r\nann = pw\r\nbob: p\\u00e4=s\\\r\n  s\r\n__proto__ 密码\r\n',
    'groups.properties': 'a=ann, bob\nb=bob\n',
  });
  const { settings, warnings } = load();
  assert.deepEqual(warnings, []);
  assert.deepEqual(settings.authentication, {
    users: [account('ann', 'pw', 'a'), account('bob', 'pä=ss', 'a', 'b'), account('__proto__', '密码')],
    anonymous: null,
  });
});

test("JAAS: a property file may be in Java's Latin-1", (t) => {
  const { settings } = jaas(t, { 'users.properties': Buffer.from('ann=pä', 'latin1') }).load();
  assert.deepEqual(settings.authentication?.users, [account('ann', 'pä', 'a')]);
});

test('JAAS: a property says where login.config is, and its files are beside it', (t) => {
  const { conf, load } = jaas(t, {
    'auth/jaas.conf': `other { ${PROPERTIES_MODULE} required reload=true org.apache.activemq.jaas.properties.user="\${who}"; };`,
    'auth/staff': 'eve=pw',
  });
  const properties = { 'java.security.auth.login.config': join(conf, 'auth', 'jaas.conf'), who: 'staff' };
  const { settings, warnings } = load({ properties });
  assert.deepEqual(settings.authentication?.users, [account('eve', 'pw')]);
  assertLines(warnings, /jaas\.conf:1: the option "reload" .*SIGHUP/);
});

test('JAAS: the guest module stands for clients without a password', (t) => {
  const guest = `${GUEST_MODULE} sufficient credentialsInvalidate=true org.apache.activemq.jaas.guest.user="visitor";`;
  const { settings } = jaas(t, {
    'login.config': `activemq { ${guest} ${PROPERTIES_MODULE} requisite ${FILES}; };`,
  }).load();
  assert.deepEqual(settings.authentication, {
    users: [account('ann', 'pw', 'a')],
    anonymous: { userName: 'visitor', groups: ['guests'] },
  });
});

test('JAAS: doubtful lines get a warning that does not repeat them', (t) => {
  const { warnings } = jaas(t, { 'users.properties': 'ann=old\nhunter2\nann=hunter2 ' }).load();
  assertLines(warnings, /^users\.properties:1: a later line/, /:2: .*no password/, /:3: .*a space/);
  assert.doesNotMatch(warnings.join(), /hunter2/);
});

test('JAAS: warns of a member who is no user, of quotes, and of having no users', (t) => {
  const { warnings } = jaas(t, { 'users.properties': 'ann="pw"', 'groups.properties': 'a=Ann' }).load();
  assertLines(warnings, /^groups\.properties:1: "Ann" is not among the users/, /^users\.properties:1: the quotes/);
  assertLines(jaas(t, { 'users.properties': '', 'groups.properties': '' }).load().warnings, /lists no user/);
});

const entry = (modules: string) => ({ 'login.config': `activemq {\n${modules}\n};` });
const REFUSED: Record<string, [Record<string, string>, RegExp]> = {
  'another module': [
    entry('a.LDAPLoginModule required connectionPassword=hunter2;'),
    /^login\.config:2: .*"a\.LDAPLoginModule"/,
  ],
  'a guest module that forgives a wrong password': [entry(`${GUEST_MODULE} sufficient;`), /credentialsInvalidate=true/],
  'modules that must all agree': [
    entry(`${GUEST_MODULE} required credentialsInvalidate=true; ${PROPERTIES_MODULE} required ${FILES};`),
    /make it sufficient/,
  ],
  'a missing flag': [entry(`${PROPERTIES_MODULE};`), /^login\.config:2: one of required, .* is missing/],
  'a broken option': [entry(`${PROPERTIES_MODULE} required password=a hunter2;`), /^login\.config:2: a "=" is missing/],
  'an early end': [{ 'login.config': 'activemq {' }, /^login\.config:1: a "}" is missing/],
  'a missing entry': [
    { 'login.config': `amq { ${GUEST_MODULE} optional; };` },
    /^activemq\.xml:1: .*configuration to "amq"/,
  ],
  'a missing file of users': [entry(`${PROPERTIES_MODULE} required;`), /^login\.config:2: cannot read "user"/],
  'an encrypted password': [{ 'users.properties': '\nann=ENC(hunter2)' }, /^users\.properties:2: .*ENC\(…\)/],
  'a broken escape': [{ 'users.properties': '# c:\\users\nann=\\uhunter2' }, /^users\.properties:2: .*hexadecimal/],
};
for (const [what, [files, problem]] of Object.entries(REFUSED)) {
  test(`JAAS: refuses ${what}`, (t) => {
    const problems = jaas(t, files).problems();
    assertLines(problems, problem);
    assert.doesNotMatch(problems.join(), /hunter2/);
  });
}

test('JAAS: refuses to go without login.config', (t) => {
  const { problems } = install(t, { 'activemq.xml': withPlugins('<jaasAuthenticationPlugin/>') });
  assertLines(problems(), /^activemq\.xml:1: cannot read "login\.config"/);
});
