import { MalformedError, messageOf } from '../../../model/errors.js';

/** A number as it was written: a Java `long` may have more digits than JavaScript's numbers keep. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

export type Json = null | boolean | string | JsonNumber | Json[] | { [key: string]: Json };

/** Throws MalformedError, also for more than `maxParts` numbers, commas and brackets, or nesting beyond `maxDepth`. */
export function parseExactJson(text: string, maxParts: number, maxDepth: number): Json {
  const numerals: JsonNumber[] = [];
  // The text again, with each number replaced by its place among the numerals.
  let indexed = '';
  let [copied, parts, depth, isInString] = [0, 0, 0, false];
  for (const { 0: token, index } of text.matchAll(/\\.|["[\]{},]|-?\d[\d.eE+-]*/g)) {
    if (token === '"') isInString = !isInString;
    if (isInString || token === '"') continue;
    if (++parts > maxParts) throw new MalformedError(`it has more than ${maxParts} parts`);
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    else if (token !== ',') {
      indexed += text.slice(copied, index) + String(numerals.push(new JsonNumber(token)) - 1);
      copied = index + token.length;
    }
    if (depth > maxDepth) throw new MalformedError(`it is nested more than ${maxDepth} deep`);
  }
  try {
    // Parse the original only to validate it, so that an error gives positions in the client's own text.
    JSON.parse(text);
  } catch (error) {
    throw new MalformedError(messageOf(error));
  }
  const revive = (_: string, value: unknown): unknown => (typeof value === 'number' ? numerals[value] : value);
  return JSON.parse(indexed + text.slice(copied), revive) as Json;
}
