import { isUtf8 } from 'node:buffer';
import { Properties } from 'properties-file/parser';
import { messageOf } from '../../model/errors.js';
import type { Findings, FileLocation } from '../diagnostics/findings.js';
import { decodeText, readBytes } from './text-file.js';

export interface Property {
  readonly name: string;
  readonly value: string;
  readonly location: FileLocation;
}

/** Where a file was asked for, and how to read it. */
export interface PropertyFileOptions {
  readonly location: FileLocation;
  readonly findings: Findings;
  readonly encoding?: string | null;
}

/** Returns the entries of a Java property file in order, or undefined if a problem was reported. */
export function readPropertyFile(
  file: string,
  { location, findings, encoding }: PropertyFileOptions,
): Property[] | undefined {
  let text: string;
  try {
    const bytes = readBytes(file);
    // The format's own encoding is Latin-1, but editors save UTF-8. Java's resource bundles take both in this way.
    text = decodeText(bytes, encoding ?? (isUtf8(bytes) ? 'utf-8' : 'latin1'));
  } catch (error) {
    findings.problem(
      location,
      `cannot read ${JSON.stringify(file)}: ${messageOf(error)}; give a readable property file`,
    );
    return undefined;
  }
  return parseProperties(text, (line) => ({ file, line }), findings);
}

export function parseProperties(
  text: string,
  locationOf: (line: number) => FileLocation,
  findings: Findings,
): Property[] | undefined {
  // The library's own error would quote the text, which may be a password.
  const broken = text.split(/\r\n?|\n/).flatMap((line, index) => (hasBrokenEscape(line) ? [index + 1] : []));
  for (const line of broken) {
    findings.problem(locationOf(line), '"\\u" needs four hexadecimal digits after it; write a backslash as "\\\\"');
  }
  if (broken.length > 0) return undefined;
  return new Properties(text)
    .getProperties()
    .map(({ key, value, startingLineNumber }) => ({ name: key, value, location: locationOf(startingLineNumber) }));
}

function hasBrokenEscape(line: string): boolean {
  return !/^\s*[#!]/.test(line) && /\\u(?![\da-fA-F]{4})/.test(line.replaceAll('\\\\', ''));
}

/** Java keeps quotes as part of a value, which is seldom what their writer meant. */
export function warnOfQuotes({ value, location }: Property, findings: Findings): void {
  if (/^(".*"|'.*')$/.test(value.trim())) {
    findings.warn(
      location,
      'the quotes around this value are part of it, as in Java; remove them if they are not meant',
    );
  }
}
