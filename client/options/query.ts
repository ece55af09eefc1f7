// Parses options written as a query string, such as `a=1&b.c=2`.
import { warn } from '../event-reporter.js';
import { invalidOption, unknownOption, wrongValue, type OptionCheck, type OptionChecks } from './checks.js';

export type Parameter = readonly [name: string, value: string];

export interface QueryRules {
  readonly checks: OptionChecks;
  /** Options of the Java client for features that this client lacks. They are accepted with a warning. */
  readonly withoutEffect: readonly string[];
}

const warnedOf = new Set<string>();

/** As in Java, `+` is a space. Unlike URLSearchParams, it refuses a broken escape. */
export function parseQuery(query: string, subject: string): Parameter[] {
  const pairs = query.split('&').filter((pair) => pair.trim() !== '');
  return pairs.map((pair) => {
    const [name = '', ...value] = pair.replaceAll('+', ' ').split('=');
    return [unescape(name, subject).trim(), unescape(value.join('='), subject)];
  });
}

export function unescape(text: string, subject: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalidOption(`There is a broken % escape in ${subject}; write a % itself as %25`);
  }
}

/** The parameters as typed options, in which `a.b` is the member `b` of `a`. `Options` must be what `rules` check. */
export function readQuery<Options>(
  parameters: readonly Parameter[],
  { checks, withoutEffect }: QueryRules,
  subject: string,
  mayHoldSecret = false,
): Options {
  const known = new Map(flatten(checks, ''));
  const options: Record<string, unknown> = {};
  for (const [name, text] of parameters) {
    const check = known.get(name);
    if (check === undefined) {
      if (!withoutEffect.includes(name)) throw unknownOption(name, [...known.keys()], subject, mayHoldSecret);
      if (!warnedOf.has(name)) warn(`The option ${name} has no effect in this client`);
      warnedOf.add(name);
      continue;
    }
    const value = check.fromText?.(text);
    if (!check.accepts(value)) throw wrongValue(name, check, subject);
    assign(options, name.split('.'), value);
  }
  return options as Options;
}

function flatten(checks: OptionChecks, prefix: string): [string, OptionCheck][] {
  return Object.entries(checks).flatMap(([key, check]): [string, OptionCheck][] => {
    if (check.members) return flatten(check.members, `${prefix}${key}.`);
    return 'fromText' in check ? [[prefix + key, check]] : [];
  });
}

function assign(target: Record<string, unknown>, [key = '', ...rest]: string[], value: unknown): void {
  if (rest.length === 0) target[key] = value;
  else assign((target[key] ??= {}) as Record<string, unknown>, rest, value);
}
