import { closestMatch } from 'leven';
import { quote } from '../model/errors.js';
import { UNSUPPORTED_NAMES } from './unsupported-names.js';

const MAX_TYPO_EDITS = 3;
const CHARACTERS_PER_EDIT = 3;
const MAX_NAMES_LISTED = 8;

/** Says why `name` is refused inside `owner`, which messages call `label`, and what to do about it. */
export function explainUnknown(name: string, owner: string, label: string, known: readonly string[]): string {
  const unsupported = UNSUPPORTED_NAMES.get(owner) ?? [];
  const whatToDo =
    known.length > 0 && known.length <= MAX_NAMES_LISTED
      ? `remove it, or use one of: ${known.join(', ')}`
      : 'remove it if you can do without it';
  if (unsupported.includes(name)) return `Millrace does not support ActiveMQ's ${name} in ${label}; ${whatToDo}`;

  const maxDistance = Math.min(MAX_TYPO_EDITS, Math.ceil(name.length / CHARACTERS_PER_EDIT));
  const nearest = closestMatch(name, [...known, ...unsupported], { maxDistance });
  const cause = `${quote(name)} is unknown in ${label}`;
  if (nearest === undefined) return `${cause}; ${whatToDo}`;
  return `${cause}; did you mean ${nearest}${known.includes(nearest) ? '' : ', which Millrace does not support'}?`;
}
