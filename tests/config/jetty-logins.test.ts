import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { assertLines, broker, install } from './support.js';

const bean = (className: string, properties: Record<string, string>, id = className) =>
  `<bean id="${id}" class="org.eclipse.jetty.${className}">
  ${Object.entries(properties)
    .map(([name, value]) => `<property name="${name}" value="${value}"/>`)
    .join('')}</bean>`;
const constraint = (id: string, roles: string, authenticate = 'true') =>
  bean('util.security.Constraint', { roles, authenticate }, id);
const beans = (...all: string[]) => `<beans>${all.join('')}</beans>`;

const JAAS = bean('jaas.JAASLoginService', { loginModuleName: 'activemq' });
const STOCK = beans(
  JAAS,
  constraint('securityConstraint', 'users,admins'),
  constraint('adminSecurityConstraint', 'admins'),
);
const JAAS_FILES = {
  'login.config': `activemq { org.apache.activemq.jaas.PropertiesLoginModule required
    org.apache.activemq.jaas.properties.user="users.properties"
    org.apache.activemq.jaas.properties.group="groups.properties"; };`,
  'users.properties': 'ann=a\nbob=b\ncy=c',
  'groups.properties': 'admins=ann\nusers=bob\nops=cy',
};

function consoleOf(t: TestContext, files: Record<string, string | Buffer>) {
  const xml = beans(broker(), '<import resource="jetty.xml"/>');
  const { settings, warnings } = install(t, { 'activemq.xml': xml, ...JAAS_FILES, ...files }).load();
  const users = settings.realmUsers?.map(({ userName, mayChange }) => `${userName} ${mayChange ? 'changes' : 'looks'}`);
  return { users: users ?? null, warnings: warnings.slice(1) };
}

test("ActiveMQ 6's login gives the users of JAAS, by the roles of its constraints", (t) => {
  const utf16 = Buffer.from(`\uFEFF${STOCK.replaceAll('\n', '\r\n')}`, 'utf16le');
  for (const content of [STOCK, utf16]) {
    assert.deepEqual(consoleOf(t, { 'jetty.xml': content }), { users: ['ann changes', 'bob looks'], warnings: [] });
  }
  const own = beans(JAAS, constraint('securityConstraint', 'admins'), constraint('adminSecurityConstraint', 'ops'));
  assert.deepEqual(consoleOf(t, { 'jetty.xml': own }).users, ['ann looks', 'cy changes']);
});

test('a realm that is left over beside a login by JAAS lets nobody in', (t) => {
  const { users, warnings } = consoleOf(t, { 'jetty.xml': STOCK, 'jetty-realm.properties': 'admin: admin, admin' });
  assert.deepEqual(users, ['ann changes', 'bob looks']);
  assertLines(warnings, /^jetty-realm\.properties: this file is not used/);
});

test("ActiveMQ 5's login gives the users of the realm that it names", (t) => {
  const files = {
    'jetty.xml': beans(bean('security.HashLoginService', { config: '${activemq.conf}/own/realm' })),
    'own/realm': 'dee: d, admin',
    'jetty-realm.properties': 'admin: admin, admin',
  };
  assert.deepEqual(consoleOf(t, files).users, ['dee changes']);
});

test("the login is found behind an import, and in files of Jetty's own format", (t) => {
  const circle = {
    'jetty.xml': beans('<import resource="more/a.xml"/><import resource="jetty.xml"/>'),
    'more/a.xml': STOCK,
  };
  assert.deepEqual(consoleOf(t, circle).users, ['ann changes', 'bob looks']);
  const files = {
    'jetty.xml': beans(bean('JettyServerBean', { jettyXmlDirectory: '${activemq.conf}/jetty' })),
    'jetty/security.xml': `<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "configure.dtd"><Configure>
      <New class="org.eclipse.jetty.security.jaas.JAASLoginService"><Set name="loginModuleName">activemq</Set></New>
    </Configure>`,
  };
  assert.deepEqual(consoleOf(t, files), { users: ['ann changes'], warnings: [] });
});

test('a login that cannot be followed stays shut, with the cause in a warning', (t) => {
  const cases: [Record<string, string>, RegExp][] = [
    [{ 'jetty.xml': '<beans>' }, /^jetty\.xml:1: .*cannot log in over HTTP: this is not well-formed/],
    [{ 'jetty.xml/inside': '' }, /^jetty\.xml: .*not a file/],
    [{ 'jetty.xml': beans(bean('security.JDBCLoginService', {})) }, /^jetty\.xml:1: .*does not support/],
    [{ 'jetty.xml': beans(bean('security.HashLoginService', { config: 'absent' })) }, /absent" is missing/],
    [{ 'jetty.xml': STOCK, 'login.config': 'activemq { a.LDAPLoginModule required; };' }, /^login\.config:1: .*LDAP/],
    [{ 'jetty.xml': STOCK, 'login.config': '' }, /^jetty\.xml:1: .*has no entry "activemq"/],
    [{ 'jetty.xml': STOCK, 'users.properties': 'ann=ENC(x)\nbob=b\ncy=c' }, /encrypted/],
  ];
  for (const [files, cause] of cases) {
    const { users, warnings } = consoleOf(t, files);
    assert.deepEqual(users, []);
    assertLines(warnings, cause);
  }
  assert.deepEqual(consoleOf(t, { 'jetty.xml': beans(constraint('a', 'admins')) }).users, []);
});

test('there is no login only if the file is missing, has none, or turns it off everywhere', (t) => {
  assert.equal(consoleOf(t, {}).users, null);
  assert.equal(consoleOf(t, { 'jetty.xml': beans() }).users, null);
  assert.equal(consoleOf(t, { 'jetty.xml': STOCK.replaceAll('"true"', '"false"') }).users, null);
  assert.notEqual(consoleOf(t, { 'jetty.xml': STOCK.replace('"true"', '"false"') }).users, null);
});
