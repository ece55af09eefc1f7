import { createHash, timingSafeEqual } from 'node:crypto';

/**
 * All digests have the same length, so comparing them reveals nothing of a password. They are never stored or shown.
 */
export function digestPassword(password: string): string {
  return createHash('sha256').update(password, 'utf16le').digest('hex');
}

export function isPasswordOf(digest: string, password: string): boolean {
  return timingSafeEqual(Buffer.from(digest, 'hex'), Buffer.from(digestPassword(password), 'hex'));
}
