import { closestMatch } from 'leven';
import { quote } from '../../model/errors.js';
import { attributeOf, type XmlElement } from '../xml/parse-xml.js';
import { adviceOn } from './advice.js';
import { UNSUPPORTED_IN_OTHER_RELEASES } from './other-releases.js';
import { ANY_WRAPPER, UNSUPPORTED_NAMES } from './unsupported-names.js';

const MAX_TYPO_EDITS = 3;
const CHARACTERS_PER_EDIT = 3;
const REMOVE_IT = 'remove it if you can do without it';

/** Where a name was found. */
interface NameScope {
  /** The key of this scope in `UNSUPPORTED_NAMES`. */
  readonly owner: string;
  /** The name of this scope in messages. */
  readonly label: string;
  readonly known: readonly string[];
}

/** Says why a setting is refused, and what to do about it. */
export function explainUnknownSetting(name: string, scope: NameScope): string {
  return explain(name, scope, REMOVE_IT);
}

/** Explains a refused choice, and lists the supported alternatives. */
export function explainUnknownChoice(name: string, scope: NameScope): string {
  return explain(name, scope, supportedHere(scope));
}

/** Explains a refused element, and lists the elements that are allowed in its place. */
export function explainUnknownElement(element: XmlElement, label: string, known: readonly string[]): string {
  if (element.name === 'bean') return explainUnknownBean(element);
  const scope = { owner: ANY_WRAPPER, label, known };
  return explain(element.name, scope, supportedHere(scope));
}

export function explainUnknownBean(bean: XmlElement): string {
  const named = attributeOf(bean, 'class') ?? attributeOf(bean, 'id');
  return `the bean ${named ? `${quote(named.value)} ` : ''}is Java code, which Millrace cannot run; ${adviceOn(named?.value ?? '') ?? REMOVE_IT}`;
}

function supportedHere({ known }: NameScope): string {
  return known.length > 0 ? `remove it; supported here: ${known.join(', ')}` : REMOVE_IT;
}

function explain(name: string, { owner, label, known }: NameScope, advice: string): string {
  const unsupported = [...(UNSUPPORTED_NAMES.get(owner) ?? []), ...(UNSUPPORTED_IN_OTHER_RELEASES[owner] ?? [])];
  if (unsupported.includes(name)) {
    return `Millrace does not support ActiveMQ's ${name} in ${label}; ${adviceOn(name) ?? advice}`;
  }
  const nearest = nearestName(name, [...known, ...unsupported]);
  const cause = `${quote(name)} is unknown in ${label}`;
  if (nearest === undefined) return `${cause}; ${advice}`;
  return `${cause}; did you mean ${nearest}${known.includes(nearest) ? '' : ', which Millrace does not support'}?`;
}

function nearestName(name: string, candidates: readonly string[]): string | undefined {
  const maxDistance = Math.min(MAX_TYPO_EDITS, Math.ceil(name.length / CHARACTERS_PER_EDIT));
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const nearest = closestMatch(name.toLowerCase(), lowered, { maxDistance });
  return nearest === undefined ? undefined : candidates[lowered.indexOf(nearest)];
}
