import { createRequire } from 'node:module';
import type * as Saxes from 'saxes';
import { MalformedError } from '../../../model/errors.js';
import { MAX_PRIMITIVE_DEPTH, MAX_PRIMITIVE_VALUES } from '../../../model/message/primitives.js';
import { MAX_TRANSFORMED_BYTES } from './transformation.js';
import type { XStreamElement } from './xstream-element.js';

/** A map value takes three elements (the entry, the name and the value), and a nested map takes two levels. */
const MAX_PARTS = 3 * MAX_PRIMITIVE_VALUES + 1;
const MAX_DEPTH = 2 * MAX_PRIMITIVE_DEPTH + 1;
/** Indents and escapes can make a map many times its size. */
const MAX_WRITTEN_CHARACTERS = 4 * MAX_TRANSFORMED_BYTES;

const ENTITIES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
};
const SPECIAL = /[&<>"']|[^\t\n\P{Cc}]/gu;
const ESCAPED_AT_ONCE = 1024 * 1024;

let saxes: typeof Saxes | undefined;

/** The root element. No DTD is read, so only XML's own entities are known. Throws MalformedError. */
export function parseXml(text: string): XStreamElement {
  // Loaded on first use, or every thread would pay for it at start-up.
  saxes ??= createRequire(import.meta.url)('saxes') as typeof Saxes;
  const parser = new saxes.SaxesParser();
  const open: XStreamElement[][] = [[]];
  let [parts, characters] = [0, ''];
  const countPart = (): void => {
    if (++parts > MAX_PARTS) throw new MalformedError(`it has more than ${MAX_PARTS} elements and attributes`);
  };
  parser.on('attribute', countPart);
  parser.on('opentag', () => {
    countPart();
    if (open.length > MAX_DEPTH) throw new MalformedError(`it is nested more than ${MAX_DEPTH} elements deep`);
    open.push([]);
    characters = '';
  });
  parser.on('text', (more) => (characters += more));
  parser.on('cdata', (more) => (characters += more));
  parser.on('closetag', ({ name }) => {
    const children = open.pop() ?? [];
    open.at(-1)?.push({ name, content: children.length > 0 ? children : characters });
  });
  parser.on('error', ({ message }) => {
    throw new MalformedError(`it is not well-formed XML at ${message.slice(0, 200)}`);
  });
  parser.write(text.trimStart()).close();
  return open[0]?.[0] ?? { name: '', content: '' };
}

/** Formats the XML as XStream does. Throws MalformedError if the result is too long. */
export function writeXml(root: XStreamElement): string {
  let xml = '';
  const add = (text: string): void => {
    xml += text;
    if (xml.length > MAX_WRITTEN_CHARACTERS) {
      throw new MalformedError(`The XML is over the limit of ${MAX_WRITTEN_CHARACTERS} characters`);
    }
  };
  const write = ({ name, content, className }: XStreamElement, newLine: string): void => {
    add(className === undefined ? `<${name}` : `<${name} class="${className}"`);
    if (typeof content !== 'string' && content.length === 0) return add('/>');
    add('>');
    if (typeof content === 'string') {
      for (let at = 0; at < content.length; at += ESCAPED_AT_ONCE) add(escape(content.slice(at, at + ESCAPED_AT_ONCE)));
    } else {
      for (const child of content) {
        add(`${newLine}  `);
        write(child, `${newLine}  `);
      }
      add(newLine);
    }
    add(`</${name}>`);
  };
  write(root, '\n');
  return xml;
}

function escape(text: string): string {
  return text.replace(SPECIAL, (character) => ENTITIES[character] ?? `&#x${character.charCodeAt(0).toString(16)};`);
}
