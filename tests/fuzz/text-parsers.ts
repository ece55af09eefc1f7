import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { UsageError } from '../../client/errors.js';
import { parseUrl } from '../../client/options/url.js';
import { parseConfiguration } from '../../config/configuration.js';
import { redactSettings } from '../../config/diagnostics/redact-settings.js';
import { BROKER } from '../../config/elements/broker.js';
import { nameInFile, type ElementSchema } from '../../config/schema/schema.js';
import { RefusedError, StartupError } from '../../model/errors.js';
import { compileSelector, CONVERT_STRINGS_PREFIX } from '../../model/selector/selector.js';
import { SAMPLE } from '../model/selector/samples.js';
import { ROOT } from '../package/root.js';
import { mutatedText, oneOf } from './mutation.js';

// Fuzzes the text parsers. Each must accept its input, or refuse it with its own error type.

const words = (text: string) => text.trim().split(/\s+/);

const { condition } = fc.letrec<{ condition: string; value: string }>((tie) => {
  const filled = (forms: string[], part: fc.Arbitrary<string>) =>
    fc
      .tuple(oneOf(...forms), part, part, part)
      .map(([form, ...parts]) => form.replace(/#(\d)/g, (_, index) => parts[index] ?? ''));
  const atoms = oneOf(
    ...SAMPLE.properties.keys(),
    ...words(`missing JMSType 0 1 0x7f 2.5 9223372036854775807 'a' '(a+)+$' '' NULL`),
  );
  const tests = [
    '#0 = #1',
    '#0 < #1',
    '#0 BETWEEN #1 AND #2',
    "#0 LIKE '%a_!%' ESCAPE '!'",
    "#0 NOT IN ('a', 'b')",
    '#0 IS NULL',
    "XPATH '//a[@n = 1]/.. | id(name(/*))'",
  ];
  const operations = [
    '#0 + #1',
    '#0 / #1',
    '#0 % #1',
    '(#0 * -#1)',
    'REPLACE(#0, #1, #2)',
    'SPLIT(#0, #1)',
    'MAKELIST(#0, #1)',
  ];
  return {
    value: fc.oneof({ maxDepth: 2 }, atoms, atoms, filled(operations, tie('value'))),
    condition: fc.oneof(
      { maxDepth: 2 },
      filled([...tests, 'REGEX(#0, #1)', 'INLIST(#0, #1)'], tie('value')),
      filled(['#0 AND #1', '(#0 OR #1)', 'NOT #0'], tie('condition')),
    ),
  };
});

const selectors = mutatedText(condition, [
  ...words(`( ) ' , - + /* */ -- % _ \\ [ { .* 1e`),
  'NOT ',
  ' OR n = 1',
  ' + 1',
]);

export const selector = fc.property(oneOf('', CONVERT_STRINGS_PREFIX), selectors, (prefix, text) => {
  try {
    compileSelector(prefix + text)?.matches(SAMPLE, 0);
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    assert.match(error.reason, /^Invalid selector at position \d+: /);
  }
});

function load(xml: string) {
  try {
    const { settings, warnings } = parseConfiguration(xml, 'a.xml', { environment: { label: 'x', loop: '${loop}' } });
    for (const warning of warnings) assert.match(warning, /^a\.xml:\d+: /);
    JSON.stringify(redactSettings(settings));
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    assert.match(error.message, /^a\.xml:\d+: /);
  }
}

const uris = mutatedText(
  oneOf(
    'tcp://127.0.0.1:61616?maximumConnections=1000&wireFormat.maxFrameSize=10mb',
    'stomp+nio://[::1]:61613?transport.defaultHeartBeat=5000,0&transport.hbGracePeriodMultiplier=1.5',
    'auto://localhost:0?auto.protocols=default,stomp&wireFormat.stomp.maxDataLength=1',
    'ws://0.0.0.0:80/path?allowedOrigins=https://a.example,*',
    'ssl://h:1?needClientAuth=true&transport.enabledProtocols=TLSv1.2&transport.enabledCipherSuites=TLS_AES_128_GCM_SHA256',
    'failover:(tcp://a:1?wireFormat.maxInactivityDuration=5,ssl://b:2)?randomize=false&jms.prefetchPolicy.all=1&nested.keepAlive=true',
    'tcp://ann:secret@h:1?jms.redeliveryPolicy.maximumRedeliveries=-1&jms.clientID=a%20b',
    'vm://localhost',
  ),
  words(
    '? & = : / // , ( ) [ ] @ # + . %00 %ff ${ } 65536 wireFormat. transport. jms. failover: &__proto__=1 &constructor=1',
  ),
);

/** Both a connector's URI and a client's URL. */
export const uri = fc.property(uris, (text) => {
  const escaped = text.replace(/[&<"]/g, (character) => `&#${character.codePointAt(0)};`);
  load(`<broker><transportConnectors><transportConnector uri="${escaped}"/></transportConnectors></broker>`);
  try {
    parseUrl(text);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
});

const VALUES = oneOf(
  ...words(
    'true false 0 1 -1 1000 2147483648 1.5 10mb 99999999999gb A A.> A,B * , ( __proto__ ${label} ${loop} ${ ${x:} ENC(x)',
  ),
  '',
  ' ',
  'n = 1',
  'tcp://127.0.0.1:0',
  '&#10;',
);

/** Elements of the schema with some of their settings, whose values are of any type. */
function elementOf(declaration: ElementSchema<unknown>): fc.Arbitrary<string> {
  const { name } = declaration;
  const settings = Object.entries(declaration.settings).map(([key, field]) => {
    const setting = nameInFile(key, field);
    if (!('choices' in field))
      return VALUES.map((value) => ({ setting, attribute: ` ${setting}="${value}"`, child: '' }));
    if (field.choices.length === 0) return fc.constant({ setting, attribute: '', child: `<${setting}/>` });
    const held = fc.array(oneOf(...field.choices).chain(elementOf), { minLength: 1, maxLength: 2 });
    return held.map((all) => ({ setting, attribute: '', child: `<${setting}>${all.join('\n')}</${setting}>` }));
  });
  if (settings.length === 0) return fc.constant(`<${name}/>`);
  return fc.uniqueArray(fc.oneof(...settings), { maxLength: 5, selector: ({ setting }) => setting }).map((chosen) => {
    return `<${name}${chosen.map(({ attribute }) => attribute).join('')}>${chosen.map(({ child }) => child).join('')}</${name}>`;
  });
}

const samples = ['ok-typical.xml', 'ok-bare-broker.xml', 'ok-tutorial-spellings.xml', 'refused-ldap.xml'].map((name) =>
  readFileSync(join(ROOT, 'tests', 'config', 'samples', name), 'utf8'),
);
const MARKUP = words(
  '< > / " = & &amp; &#0; <!-- --> <![CDATA[ ]]> <?x?> <a> </a> <bean/> <property/> x: ${ } <!DOCTYPE',
);

export const configuration = fc.property(fc.oneof(elementOf(BROKER), mutatedText(oneOf(...samples), MARKUP)), load);
