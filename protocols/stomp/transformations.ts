import { quote, RefusedError } from '../../model/errors.js';

export const MAP_JSON = 'jms-map-json';
export const ADVISORY_JSON = 'jms-advisory-json';
export type Transformation = typeof MAP_JSON | typeof ADVISORY_JSON;

/** A shard does nothing else while it transforms a body. */
export const MAX_TRANSFORMED_BYTES = 16 * 1024 * 1024;

/** Throws a RefusedError for a `transformation` header that names none of `supported`. */
export function checkTransformation(value: string, supported: readonly Transformation[]): void {
  if (supported.some((name) => name === value.trim().toLowerCase())) return;
  throw new RefusedError('unsupported', `The transformation ${quote(value)} is not supported; ${MAP_JSON} is`);
}
