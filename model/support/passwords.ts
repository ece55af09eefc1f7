import { createHash, timingSafeEqual } from 'node:crypto';

/** Digests all have one length, so comparing two tells nothing of either password. They are never stored or shown. */
export function digestPassword(password: string): string {
  return createHash('sha256').update(password, 'utf16le').digest('hex');
}

export function isPasswordOf(digest: string, password: string): boolean {
  return timingSafeEqual(Buffer.from(digest, 'hex'), Buffer.from(digestPassword(password), 'hex'));
}
