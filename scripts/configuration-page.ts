import { format, resolveConfig } from 'prettier';
import { BROKER } from '../config/elements/broker.js';
import { DEFAULT_CONFIGURATION } from '../config/configuration.js';
import { CONFIGURER_OPTIONS } from '../config/xml/placeholder-configurer.js';
import { DATA_SOURCE } from '../config/database/data-source.js';
import { MAX_PROBLEMS_SHOWN } from '../config/diagnostics/findings.js';
import { MISSPELLINGS } from '../config/diagnostics/misspellings.js';
import { MAX_FILLED_CHARACTERS, MAX_PLACEHOLDERS_PER_VALUE } from '../config/xml/placeholders.js';
import { nameInFile, reachableElements, type ElementSchema, type Field } from '../config/schema/schema.js';
import { MAX_FILE_BYTES } from '../config/xml/text-file.js';
import { MAX_FRAME_BYTES } from '../config/transport/option-groups.js';
import { SCHEMES } from '../config/transport/schemes.js';
import { MAX_ELEMENT_DEPTH } from '../config/xml/parse-xml.js';

export const PAGE_FILE = new URL('docs/reference/configuration.md', import.meta.resolve('millrace/package.json'));

const MEBIBYTE = 1024 ** 2;

const INTRODUCTION = `# Configuration

<!-- Written by \`npm run docs\` from config/ and scripts/configuration-page.ts. Edit those, not this page. -->

\`millrace start --config activemq.xml\` reads ActiveMQ's own format. With no \`--config\`, Millrace runs as if given this:

\`\`\`xml
${DEFAULT_CONFIGURATION}
\`\`\`

Nothing in a file is passed over in silence:

| What the file holds | Result |
| - | - |
| A setting from the tables below | It works |
| One listed under "No effect" | Its value is checked, and a warning gives its line |
| A part that is marked "Left out", as no message depends on it | The same, and the warning says what is lost |
| Another of ActiveMQ's settings, which would change who gets in, where messages go or what survives | The broker does not start |
| A name that ActiveMQ does not know | The broker does not start, and gives the nearest name |

There are also warnings for a file with no connector, for a port beyond loopback with no authentication, and for
KahaDB's files in the data folder.

## Checking a file

\`\`\`sh
millrace check FILE [--json] [--property NAME=VALUE]... [--data DIR] [--store URL] [--lease MILLISECONDS]
\`\`\`

This reads all that \`start\` would, and gives the same messages on standard error. It exits 0 with the warnings, or 1 with
the first ${MAX_PROBLEMS_SHOWN} problems, each as \`FILE:LINE: cause; what to do\`. \`--json\` prints the effective settings, without passwords
or keys; a limit that is turned off is \`null\`. It does not try the ports, the data folder's lock, the database, or the machine's limits.

On SIGHUP a running broker reads its files again, and takes their [users and certificates](../guides/security.md#reloading). It logs which
other changes need a restart. If the files no longer load, it logs why and changes nothing. Closing the terminal that
shows its log stops it instead.

## Writing a file

- The root is \`<broker>\`, or \`<beans>\` around it. Namespace prefixes and the order of children do not matter.
- A setting that holds an element wraps it, as \`<deadLetterStrategy>\` does in the example below.
- Sizes are in powers of 1024. Their units, and \`true\` and \`false\`, may be in any letter case.
- A frame or body limit above ${MAX_FRAME_BYTES / MEBIBYTE} mb is lowered to that, with a warning.
- Any element may have Spring's \`id\`, which has no effect, and may give a setting as a \`<property name="…">\`.
- A relative path starts from the working folder. A property file or key store that is not there, or has \`classpath:\` before its name, is looked for in \`\${activemq.conf}\`.
- The file is UTF-8, unless a byte order mark or its XML declaration says otherwise. Elements may be nested ${MAX_ELEMENT_DEPTH} deep.
- It, and each file that it names, may have up to ${MAX_FILE_BYTES / MEBIBYTE} mb.

\`\`\`xml
<broker xmlns="http://activemq.apache.org/schema/core" brokerName="warehouse">
  <destinationPolicy>
    <policyMap>
      <policyEntries>
        <policyEntry queue="ORDERS.>" prioritizedMessages="true">
          <deadLetterStrategy>
            <individualDeadLetterStrategy queuePrefix="DEAD."/>
          </deadLetterStrategy>
        </policyEntry>
      </policyEntries>
    </policyMap>
  </destinationPolicy>
  <transportConnectors>
    <transportConnector uri="tcp://[::1]:61616?maximumConnections=1000&amp;wireFormat.maxFrameSize=10485760"/>
  </transportConnectors>
</broker>
\`\`\`

In a destination's name, \`*\` is one segment and \`>\` is the rest, including none. If two entries name the same
destination, one that names it alone beats one that lists it among others, and otherwise the later one wins. The other
gets a warning.`;

const SPRING = `## Spring

Beside \`<broker>\`, \`<beans>\` may hold placeholder configurers, data sources, the beans \`Log4jLogQuery\` and \`SpringContextHook\`, which
have no effect, and an import of \`jetty.xml\` or \`jetty-spring.xml\`, which turns on [HTTP](http.md) and is read only for its login. Any other bean or import is refused,
and so are \`#{expressions}\` and \`ENC(…)\` values.

### Placeholders

Any attribute may hold \`\${name}\` or \`\${name:default}\`, and so may a placeholder's name, default and value. One attribute may
come to ${MAX_PLACEHOLDERS_PER_VALUE} placeholders and ${MAX_FILLED_CHARACTERS} characters. \`--property NAME=VALUE\`, or \`-DNAME=VALUE\`, stands in for Java's \`-D\`.
As in Spring, the first of these that has the name wins:

| Configurer | Order |
| - | - |
| None | \`--property\`, the environment |
| \`PropertyPlaceholderConfigurer\` | Its files from last to first, \`--property\`, the environment |
| \`PropertySourcesPlaceholderConfigurer\`, \`<context:property-placeholder>\` | \`--property\`, the environment (where \`A_B\` also stands for \`a.b\`), its files |

These rank as if given with \`--property\`, as do \`user.home\`, \`user.dir\` and \`java.io.tmpdir\`:

| Property | Is | Unless this is set |
| - | - | - |
| \`activemq.conf\` | The file's folder | \`ACTIVEMQ_CONF\` |
| \`activemq.home\`, \`activemq.base\` | That folder's parent | \`ACTIVEMQ_HOME\`, \`ACTIVEMQ_BASE\` |
| \`activemq.data\` | \`data\` in \`activemq.base\` | \`ACTIVEMQ_DATA\` |

Property files have Java's syntax, in UTF-8 or Latin-1. Spaces around a value are dropped, except in a password.`;

const JAAS = `## JAAS

\`<jaasAuthenticationPlugin>\` reads \`login.config\` in \`\${activemq.conf}\`, or the file that the property
\`java.security.auth.login.config\` names. Its entry may have one or both of these modules of \`org.apache.activemq.jaas\`; with
both, the first must be \`sufficient\`. Any other module is refused.

| Module | Options | Lets in |
| - | - | - |
| \`PropertiesLoginModule\` | \`org.apache.activemq.jaas.properties.user\` and \`.group\`, files in \`baseDir\` or beside \`login.config\` | The users of the first file, as \`NAME=PASSWORD\`, in the groups of the second, as \`GROUP=NAME,NAME\` |
| \`GuestLoginModule\` | \`org.apache.activemq.jaas.guest.user\` and \`.group\`; \`credentialsInvalidate=true\` is required | A client that gives neither name nor password |

Unlike ActiveMQ, Millrace drops spaces around a group's members, and takes no client with a name for a guest.`;

const MISSPELT = [
  '## Misspellings',
  'These are accepted, with a warning.',
  [
    '| Written | Taken as |',
    '| - | - |',
    ...Array.from(MISSPELLINGS, (names) => `| \`${names.join('` | `')}\` |`),
  ].join('\n'),
];

/** docs/reference/configuration.md, from the declarations that the loader reads by. */
export async function configurationPage(): Promise<string> {
  const page = [
    INTRODUCTION,
    SPRING,
    section('Options of a configurer', CONFIGURER_OPTIONS),
    section('A data source', DATA_SOURCE),
    JAAS,
    ...MISSPELT,
    '## Elements',
    ...reachableElements(BROKER).map((declaration) => section(`\`<${declaration.name}>\``, declaration)),
    '## Connector URI options',
    ...[...new Set([...SCHEMES.values()].flatMap(({ options }) => options))].map((options) =>
      section(schemesOf(options), options),
    ),
  ];
  return format(page.join('\n\n'), { ...(await resolveConfig(PAGE_FILE)), parser: 'markdown' });
}

function schemesOf(options: ElementSchema<unknown>): string {
  const schemes = [...SCHEMES].filter(([, scheme]) => scheme.options.includes(options));
  return schemes.length === SCHEMES.size ? 'Every scheme' : schemes.map(([name]) => `\`${name}\``).join(', ');
}

function section(heading: string, { about, settings, noEffect }: ElementSchema<unknown>): string {
  const parts = [`### ${heading}`, about];
  const rows = Object.entries(settings).map(
    ([key, field]) => `| ${shownName(key, field)} | ${takes(field)} | ${shownDefault(field)} | ${field.about} |`,
  );
  if (rows.length > 0) parts.push(['| Setting | Takes | Default | Meaning |', '| - | - | - | - |', ...rows].join('\n'));
  const idle = Object.entries(noEffect).filter(([key]) => key !== 'id');
  if (idle.length > 0) parts.push(`No effect: ${idle.map(([key, field]) => shownName(key, field)).join(', ')}.`);
  return parts.join('\n\n');
}

function shownName(key: string, field: Field<unknown>): string {
  if (field.place === 'attribute') {
    return `\`${nameInFile(key, field)}\`${field.type.isFixed ? ` (only as \`${field.type.expected}\`)` : ''}`;
  }
  return field.choices.length > 0 || field.isOpaque ? `\`<${key}>\`` : `an empty \`<${key}>\``;
}

function takes(field: Field<unknown>): string {
  if (field.place === 'attribute') return field.type.expected;
  const links = field.choices.map(({ name }) => `[${name}](#${name.toLowerCase()})`).join(', ');
  return field.repeats ? `any number of ${links}` : links;
}

function shownDefault(field: Field<unknown>): string {
  if (field.place === 'child') return field.fallback === null ? 'none' : `\`<${field.fallback.name}/>\``;
  if (field.fallback === undefined) return 'required';
  // oxlint-disable-next-line typescript/no-base-to-string -- a default is text, a number, a flag or a pair of numbers
  return field.fallback === null || String(field.fallback) === '' ? 'none' : `\`${String(field.fallback)}\``;
}
