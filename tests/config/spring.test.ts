import assert from 'node:assert/strict';
import { join, resolve } from 'node:path';
import { test, type TestContext } from 'node:test';
import type { ConfigurationEnvironment } from '../../config/xml/installation.js';
import { CLASSIC_CONFIGURER, NEWER_CONFIGURER } from '../../config/xml/placeholder-configurer.js';
import { assertLines, assertRefused, broker, install, parse, problemsOf } from './support.js';

const LOCATION = '<property name="location" value="a.properties"/>';

function named(name: string) {
  return broker('', `brokerName="${name}"`);
}

function configurer(properties: string, className = CLASSIC_CONFIGURER) {
  return `<bean id="c" class="${className}">${properties}</bean>`;
}

/** An installation whose broker's name is `${name}`. */
function withBeans(t: TestContext, beans: string, files: Record<string, string | Buffer> = {}) {
  return install(t, {
    'activemq.xml': `<beans xmlns:x="x">${named('${name}')}\n${beans}</beans>`,
    'a.properties': 'name=a',
    'b.properties': 'name=b',
    ...files,
  });
}

const properties = { a: 'A', b: '${a}B', 'key.A': 'nested', empty: '', spaced: ' S ' };
for (const [written, filled] of Object.entries({
  '${a}-${a}': 'A-A',
  '${b}': 'AB',
  '${key.${a}}': 'nested',
  '${none:tcp://x:1}': 'tcp://x:1',
  '${none:${other:${a}}}': 'A',
  '${a:${none}}': 'A',
  'x${none:}${empty:y}': 'x',
  'x${spaced}x': 'xSx',
  '${FROM_ENV}': 'E',
  '$a ${a': '$a ${a',
})) {
  test(`${written} comes to ${filled}`, () => {
    const { settings } = parse(named(written), { properties, environment: { FROM_ENV: 'E', a: 'beaten' } });
    assert.equal(settings.brokerName, filled);
  });
}

test('each placeholder without a value is named', () => {
  assertLines(problemsOf(named('${one}${constructor}')), /"one" in brokerName/, /"constructor" in brokerName/);
});

test('placeholders that never end, or grow without bound, are refused', () => {
  assertLines(problemsOf(named('${a}'), { properties: { a: '${b}', b: '${a}' } }), /"a" .* is defined by itself/);
  const doubling = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`p${n}`, `\${p${n + 1}:}`.repeat(2)]));
  assertLines(problemsOf(named('${p0}'), { properties: doubling }), /more than 1000 placeholders/);
  assertRefused(named('${'.repeat(20_000) + '}'.repeat(20_000)), /more than 1000 placeholders/);
  assertLines(problemsOf(named('${a}${a}'), { properties: { a: 'x'.repeat(40_000) } }), /65536 characters/);
});

test('an encrypted value is refused where it is used, and only there', (t) => {
  const files = (name: string) => ({ 'a.properties': `other=ENC(x)\nname=${name}` });
  assert.equal(withBeans(t, configurer(LOCATION), files('a')).load().settings.brokerName, 'a');
  assertLines(withBeans(t, configurer(LOCATION), files('a${other}')).problems(), /brokerName is encrypted/);
});

test('quotes around a value stay, with a warning if it is used', (t) => {
  const { settings, warnings } = withBeans(t, configurer(LOCATION), { 'a.properties': 'other="b"\nname="a"' }).load();
  assert.equal(settings.brokerName, '"a"');
  assertLines(warnings, /^a\.properties:2: the quotes/);
});

test("ActiveMQ's folders lie around the file, unless the environment or a property says otherwise", (t) => {
  const { home, conf, load } = install(t, {
    'activemq.xml': named('${activemq.conf}|${activemq.home}|${activemq.base}|${activemq.data}'),
  });
  const folders = (surroundings: ConfigurationEnvironment) => load(surroundings).settings.brokerName.split('|');
  const [c, h, b, d] = [resolve('c'), resolve('h'), resolve('b'), resolve('d')];
  assert.deepEqual(folders({ environment: { ACTIVEMQ_DATA: '' } }), [conf, home, home, join(home, 'data')]);
  assert.deepEqual(folders({ environment: { ACTIVEMQ_BASE: b } }), [conf, home, b, join(b, 'data')]);
  const environment = { ACTIVEMQ_CONF: c, ACTIVEMQ_HOME: h, ACTIVEMQ_BASE: b, ACTIVEMQ_DATA: d };
  assert.deepEqual(folders({ environment }), [c, h, b, d]);
  assert.deepEqual(folders({ environment, properties: { 'activemq.data': 'h' } }), [c, h, b, h]);
});

const NAMES_BY_BEANS: Record<string, [string, string]> = {
  'a file: URL': [
    configurer('<property name="locations"><value>\n file:${activemq.conf}/a.properties\n</value></property>'),
    'a',
  ],
  'the class path': [configurer('<property name="location" value="classpath:/a.properties"/>', NEWER_CONFIGURER), 'a'],
  'a list, whose last file wins': [
    configurer(
      '<property name="locations"><list><value>a.properties</value><value>b.properties</value></list></property>',
    ),
    'b',
  ],
  'an attribute of the bean': [`<bean class="${CLASSIC_CONFIGURER}" x:location="b.properties"/>`, 'b'],
  'the short form': ['<x:property-placeholder location="b.properties, absent" ignore-resource-not-found="true"/>', 'b'],
  '<props>': [configurer('<property name="properties"><props><prop key="name">p</prop></props></property>'), 'p'],
  'text that a file beats': [
    configurer(`<property name="properties"><value>name=p</value></property>${LOCATION}`),
    'a',
  ],
  'text that beats a file': [
    configurer(`<property name="properties" value="name=p"/>${LOCATION}<property name="localOverride" value="true"/>`),
    'p',
  ],
  'two configurers, by their order': [
    `${configurer(LOCATION)}<x:property-placeholder location="b.properties" order="1"/>`,
    'b',
  ],
};
for (const [what, [beans, name]] of Object.entries(NAMES_BY_BEANS)) {
  test(`properties come from ${what}`, (t) => {
    const { settings, warnings } = withBeans(t, beans).load();
    assert.deepEqual([settings.brokerName, warnings], [name, []]);
  });
}

test('files and system properties rank as in Spring, with a warning for a --property that loses', (t) => {
  const given = { properties: { name: 'given' } };
  const { settings, warnings } = withBeans(t, configurer(LOCATION)).load(given);
  assert.equal(settings.brokerName, 'a');
  assertLines(warnings, /^a\.properties:1: this beats --property "name"/);
  const override = '<property name="systemPropertiesModeName" value="SYSTEM_PROPERTIES_MODE_OVERRIDE"/>';
  assert.equal(withBeans(t, configurer(LOCATION + override)).load(given).settings.brokerName, 'given');
  const newer = withBeans(t, configurer(LOCATION, NEWER_CONFIGURER));
  assert.equal(newer.load({ environment: { NAME: 'variable' } }).settings.brokerName, 'variable');
  const never = withBeans(t, configurer('<property name="systemPropertiesMode" value="0"/>'));
  assertLines(never.problems(given), /"name" in brokerName has no value/);
});

test('a configurer may name the encoding, and let placeholders stay', (t) => {
  const gbk = configurer(`${LOCATION}<property name="fileEncoding" value="GBK"/>`);
  const files = { 'a.properties': Buffer.from('name=\xcf\xfb\xcf\xa2', 'latin1') };
  assert.equal(withBeans(t, gbk, files).load().settings.brokerName, '消息');
  const { settings, warnings } = withBeans(t, '<x:property-placeholder ignore-unresolvable="true"/>').load();
  assert.equal(settings.brokerName, '${name}');
  assertLines(warnings, /has no value/);
});

test("a configurer's own problems are given with their lines", (t) => {
  const problemsWith = (inside: string) => withBeans(t, configurer(inside)).problems({ properties: { name: 'x' } });
  assertLines(problemsWith('<property name="location" value="absent"/>'), /^activemq\.xml:2: cannot read "absent"/);
  assertLines(problemsWith('<property name="properties" ref="other"/>'), /:2: .*needs Spring itself/);
  assertLines(problemsWith('<property name="localOveride" value="true"/>'), /did you mean localOverride\?/);
});

test("Jetty's file is noted; any other import is refused", () => {
  const importing = (resource: string) => `<beans>${broker()}\n<import resource="${resource}"/></beans>`;
  for (const resource of ['jetty.xml', 'jetty-spring.xml', 'file:${activemq.conf}/jetty.xml']) {
    const { settings, warnings } = parse(importing(resource));
    assert.equal(settings.importsJetty, true);
    assertLines(warnings, /:2: .*jetty.* is left out/);
  }
  assert.equal(
    parse(`<beans default-lazy-init="true"><description>a</description>${broker()}</beans>`).settings.importsJetty,
    false,
  );
  assertRefused(importing('camel.xml'), /:2: Millrace does not import "camel\.xml"/);
  assertRefused(importing('not-jetty.xml'), /does not import/);
});

test("a setting may be written as Spring's <property>", () => {
  const jmx = '<property name="environment"><map><entry key="a" value="b"/></map></property>';
  const { settings, warnings } = parse(
    broker(`<property name="brokerName" value="b"/><property name="persistent"><value>false</value></property>
      <managementContext><managementContext>${jmx}</managementContext></managementContext>`),
  );
  assert.deepEqual([settings.brokerName, settings.persistent], ['b', false]);
  assertLines(warnings, /environment .* no effect/, /managementContext .* no effect/);
  assertRefused(broker('<property name="plugins" ref="all"/>'), /remove "ref"/);
  assertRefused(broker('<property name="persistant" value="true"/>'), /did you mean persistent/);
});

test('any other bean is refused by name', () => {
  assertRefused(broker('<shutdownHooks><bean class="a.Hook"/></shutdownHooks>'), /the bean "a\.Hook"/);
  assertRefused(`<beans>${broker()}<connectionFactory/></beans>`, /ActiveMQ's connectionFactory in <beans>/);
  assertRefused(`<beans>${broker()}<camelContext/></beans>`, /"camelContext" is unknown in <beans>/);
  assertRefused(`<beans>${broker()}<bean class="org.jasypt.Any"/></beans>`, /cannot decrypt ENC/);
  assertRefused(`<beans profile="test">${broker()}</beans>`, /profile in <beans>/);
});
