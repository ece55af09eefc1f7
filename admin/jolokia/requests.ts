// Parses Jolokia's two request forms: a URL path and JSON.
import { z } from 'zod';
import { JavaError } from './java-error.js';

const SWITCH = z.union([z.boolean(), z.stringbool()]).optional();

/** Jolokia's other options are ignored, since they apply only to Java objects or only shorten the response. */
export const OPTIONS = z.object({ ignoreErrors: SWITCH, canonicalNaming: SWITCH });

const REQUEST = z.object({
  type: z.string().toLowerCase(),
  mbean: z.string().optional(),
  attribute: z.union([z.string(), z.array(z.string())]).nullish(),
  path: z.string().nullish(),
  config: OPTIONS.nullish(),
  target: z.null('Millrace is no proxy for other servers').optional(),
});

export type JolokiaRequest = z.output<typeof REQUEST>;

/** `!` escapes the next character, so `!/` is a slash within a part. */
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
