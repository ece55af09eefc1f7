import { SaxesParser } from 'saxes';
import { quote } from '../../model/errors.js';
import type { Findings } from '../diagnostics/findings.js';
import { lineAt, SAVE_AS_UTF8, REPLACEMENT_CHARACTER } from './text-file.js';

export const MAX_ELEMENT_DEPTH = 64;

/** Names have no namespace prefix. */
export interface XmlElement {
  readonly name: string;
  readonly line: number;
  readonly attributes: XmlAttribute[];
  readonly children: XmlElement[];
  /** The text between the children, other than white space and comments. */
  readonly texts: { readonly line: number; readonly words: string }[];
}

export interface XmlAttribute {
  readonly name: string;
  readonly line: number;
  readonly value: string;
  /** The value comes from a program rather than a file, so `${…}` and `ENC(…)` are plain text in it. */
  readonly isLiteral?: boolean;
}

/** Attributes in these namespaces belong to XML itself, and are not settings. */
const XML_NAMESPACES = ['http://www.w3.org/2000/xmlns/', 'http://www.w3.org/2001/XMLSchema-instance'];
const BARE_AMPERSAND = /&(?![#\w]+;)/;

/** Returns the root element, or throws the findings as a StartupError if the text is not well-formed. */
export function parseXml(text: string, findings: Findings): XmlElement {
  const parser = new SaxesParser({ xmlns: true });
  const document = newElement('', 1);
  const open: XmlElement[] = [];
  const attributeLines = new Map<string, number>();
  let tagLine = 1;
  let lastCommentEnd = 0;

  function refuse(line: number, problem: string): never {
    findings.problem(line, problem);
    throw findings.toStartupError();
  }

  function keepText(content: string): void {
    const words = content.trimStart();
    if (words === '') return;
    const line = parser.line - (lineAt(words, words.length) - 1);
    open.at(-1)?.texts.push({ line, words: words.trimEnd() });
  }

  parser.on('opentagstart', () => {
    // The parser has read one character past the name, which may have been a line end.
    tagLine = parser.column === 0 ? parser.line - 1 : parser.line;
    if (open.length === MAX_ELEMENT_DEPTH) {
      refuse(tagLine, `elements are nested more than ${MAX_ELEMENT_DEPTH} deep; look for missing end tags`);
    }
  });
  parser.on('attribute', ({ name, value }) => {
    attributeLines.set(name, parser.line);
    if (value.includes(REPLACEMENT_CHARACTER)) {
      refuse(parser.line, `${quote(name)} holds bytes that are not UTF-8; ${SAVE_AS_UTF8}`);
    }
  });
  parser.on('opentag', (tag) => {
    const element = newElement(tag.local, tagLine);
    for (const { name, local, uri, value } of Object.values(tag.attributes)) {
      if (XML_NAMESPACES.includes(uri)) continue;
      element.attributes.push({ name: local, line: attributeLines.get(name) ?? tagLine, value });
    }
    (open.at(-1) ?? document).children.push(element);
    open.push(element);
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', keepText);
  parser.on('cdata', keepText);
  parser.on('comment', () => (lastCommentEnd = parser.position));
  parser.on('error', (error) => {
    // After a bare "&" the parser reads on to the next ";", so its own position and cause would mislead.
    const ampersand = text.slice(lastCommentEnd, parser.position).search(BARE_AMPERSAND);
    if (ampersand >= 0) refuse(lineAt(text, lastCommentEnd + ampersand), 'XML has no bare "&"; write it as "&amp;"');
    const cause = error.message.replace(/^\d+:\d+: |\.$/g, '');
    refuse(parser.line, `this is not well-formed XML: ${quote(cause)}; correct it here or just before`);
  });

  parser.write(text).close();
  return document.children[0] ?? document;
}

export function newElement(name: string, line: number): XmlElement {
  return { name, line, attributes: [], children: [], texts: [] };
}

export function attributeOf(element: XmlElement, name: string): XmlAttribute | undefined {
  return element.attributes.find((attribute) => attribute.name === name);
}

/** The line of an attribute, or of its element if the attribute is missing. */
export function lineOf(element: XmlElement, attributeName: string): number {
  return (attributeOf(element, attributeName) ?? element).line;
}

export function textOf(element: XmlElement): string {
  return element.texts.map(({ words }) => words).join('');
}

/** The Java class of a bean, or '' if it names none. */
export function classOf(bean: XmlElement): string {
  return attributeOf(bean, 'class')?.value.trim() ?? '';
}
