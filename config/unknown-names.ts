import { closestMatch } from 'leven';
import { quote } from '../model/errors.js';
import { UNSUPPORTED_NAMES } from './unsupported-names.js';

const MAX_TYPO_EDITS = 3;
const CHARACTERS_PER_EDIT = 3;
const REMOVE_IT = 'remove it if you can do without it';

/** Where a name was found. */
interface Place {
  /** Its key among the unsupported names. */
  readonly owner: string;
  /** How messages speak of it. */
  readonly label: string;
  readonly known: readonly string[];
}

/** Says why a setting is refused, and what to do about it. */
export function explainUnknownSetting(name: string, place: Place): string {
  return explain(name, place, REMOVE_IT);
}

/** The same for one of a few alternatives, which are then worth listing. */
export function explainUnknownChoice(name: string, place: Place): string {
  return explain(
    name,
    place,
    place.known.length > 0 ? `remove it; supported here: ${place.known.join(', ')}` : REMOVE_IT,
  );
}

function explain(name: string, { owner, label, known }: Place, whatToDo: string): string {
  const unsupported = UNSUPPORTED_NAMES.get(owner) ?? [];
  if (unsupported.includes(name)) return `Millrace does not support ActiveMQ's ${name} in ${label}; ${whatToDo}`;

  const maxDistance = Math.min(MAX_TYPO_EDITS, Math.ceil(name.length / CHARACTERS_PER_EDIT));
  const nearest = closestMatch(name, [...known, ...unsupported], { maxDistance });
  const cause = `${quote(name)} is unknown in ${label}`;
  if (nearest === undefined) return `${cause}; ${whatToDo}`;
  return `${cause}; did you mean ${nearest}${known.includes(nearest) ? '' : ', which Millrace does not support'}?`;
}
