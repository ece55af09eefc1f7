import { format, resolveConfig } from 'prettier';
import { BROKER } from '../config/broker.js';
import { DEFAULT_CONFIGURATION } from '../config/configuration.js';
import { MAX_FILE_BYTES } from '../config/text-file.js';
import { MAX_PROBLEMS_SHOWN } from '../config/findings.js';
import { nameInFile, type Declaration, type Field } from '../config/schema.js';
import { MAX_FRAME_BYTES } from '../config/transport/option-groups.js';
import { SCHEMES } from '../config/transport/schemes.js';
import { MAX_ELEMENT_DEPTH } from '../config/xml.js';

export const PAGE_FILE = new URL('docs/configuration.md', import.meta.resolve('millrace/package.json'));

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
| Anything else: another of ActiveMQ's settings, a Spring bean, a \`\${placeholder}\`, a misspelt name | The broker does not start |

The first ${MAX_PROBLEMS_SHOWN} problems are listed together, each as \`FILE:LINE: cause; what to do\`.

## Writing a file

- The root is \`<broker>\`, or \`<beans>\` around it. Namespace prefixes and the order of children do not matter.
- A setting that holds an element wraps it, as \`<deadLetterStrategy>\` does in the example below.
- Sizes are in powers of 1024. Their units, and \`true\` and \`false\`, may be in any letter case.
- A frame or body limit above ${MAX_FRAME_BYTES / MEBIBYTE} mb is lowered to that, with a warning.
- Any element may have Spring's \`id\`, which has no effect.
- The file is UTF-8, with or without a byte order mark. It may have up to ${MAX_FILE_BYTES / MEBIBYTE} mb, with elements nested up to ${MAX_ELEMENT_DEPTH} deep.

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

/** docs/configuration.md, from the declarations that the loader reads by. */
export async function configurationPage(): Promise<string> {
  const page = [
    INTRODUCTION,
    '## Elements',
    ...reachableFrom(BROKER).map((declaration) => section(`\`<${declaration.name}>\``, declaration)),
    '## Connector URI options',
    ...[...new Set([...SCHEMES.values()].flatMap(({ options }) => options))].map((options) =>
      section(schemesOf(options), options),
    ),
  ];
  return format(page.join('\n\n'), { ...(await resolveConfig(PAGE_FILE)), parser: 'markdown' });
}

function reachableFrom(declaration: Declaration<unknown>): Declaration<unknown>[] {
  const fields = Object.values({ ...declaration.settings, ...declaration.noEffect });
  const inside = fields.flatMap((field) => (field.place === 'child' ? field.choices : []));
  return [...new Set([declaration, ...inside.flatMap(reachableFrom)])];
}

function schemesOf(options: Declaration<unknown>): string {
  const schemes = [...SCHEMES].filter(([, scheme]) => scheme.options.includes(options));
  return schemes.length === SCHEMES.size ? 'Every scheme' : schemes.map(([name]) => `\`${name}\``).join(', ');
}

function section(heading: string, { about, settings, noEffect }: Declaration<unknown>): string {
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
  if (field.place === 'attribute') return `\`${nameInFile(key, field)}\``;
  return field.choices.length > 0 ? `\`<${key}>\`` : `an empty \`<${key}>\``;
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
