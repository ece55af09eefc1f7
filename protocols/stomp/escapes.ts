import type { StompVersion } from './frame.js';

const ESCAPES: Readonly<Record<string, string>> = {
  '\\': '\\\\',
  ':': '\\c',
  '\n': '\\n',
  '\r': '\\r',
  '\0': '\ufffd',
};
const MEANINGS: Readonly<Record<string, string>> = { '\\\\': '\\', '\\c': ':', '\\n': '\n', '\\r': '\r' };

// 1.0 has no escapes and no version has one for NUL, but text must never end its line or its frame.
const SPECIAL_IN_VALUES: Readonly<Record<StompVersion, RegExp>> = {
  '1.0': /[\n\0]/g,
  '1.1': /[\\:\n\0]/g,
  '1.2': /[\\:\n\r\0]/g,
};

export function escapeValue(text: string, version: StompVersion): string {
  return text.replace(SPECIAL_IN_VALUES[version], (character) => ESCAPES[character] ?? character);
}

export function escapeName(text: string, version: StompVersion): string {
  return escapeValue(text, version).replaceAll(':', '\\c');
}

/** An escape that STOMP does not define is kept as it is, as ActiveMQ keeps it. */
export function unescape(text: string): string {
  return text.includes('\\') ? text.replace(/\\[\\cnr]/g, (escape) => MEANINGS[escape] ?? escape) : text;
}
