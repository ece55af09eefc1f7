// Jolokia's two ways to put a request: as a path, and as JSON.
import { z } from 'zod';
import { JavaError } from './java-error.js';

const SWITCH = z.union([z.boolean(), z.stringbool()]).optional();

/** Jolokia's other options shape what only Java has, or only shorten the answer. */
export const OPTIONS = z.object({ ignoreErrors: SWITCH, canonicalNaming: SWITCH });

export const REQUEST = z.object({
  type: z.string().toLowerCase(),
  mbean: z.string().optional(),
  attribute: z.union([z.string(), z.array(z.string())]).nullish(),
  path: z.string().nullish(),
  config: OPTIONS.nullish(),
  target: z.null('Millrace is no proxy for other servers').optional(),
});

export type JolokiaRequest = z.output<typeof REQUEST>;

/** `!` takes the next character as it is, so `!/` is a slash within a part. */
export function splitPath(path: string): string[] {
  return (path.match(/(?:!.|[^!/])+/gs) ?? []).map((part) => part.replaceAll(/!(.)/gs, '$1'));
}

export function requestInPath(path: string): object {
  const [type = 'version', mbean, attribute, ...inner] = splitPath(path);
  const escaped = inner.map((part) => part.replaceAll(/[!/]/g, '!$&'));
  return { type, mbean, attribute, path: inner.length === 0 ? undefined : escaped.join('/') };
}

export function readRequest(given: unknown): JolokiaRequest {
  const { data, error } = REQUEST.safeParse(given);
  if (data !== undefined) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`);
  throw new JavaError('illegal', problems.join('; '));
}
