import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export function isToken(given: unknown, token: string | undefined): boolean {
  return typeof given === 'string' && token !== undefined && timingSafeEqual(digest(given), digest(token));
}

export const bearerOf = (headers: IncomingHttpHeaders): unknown =>
  /^Bearer (.+)$/i.exec(headers.authorization ?? '')?.[1] ?? headers['x-openclaw-token'];

/**
 * Programs send no origin. A page must be one that this gateway served under an address, since a name
 * can be pointed at loopback by whoever owns it.
 */
export function isOwnOrigin({ origin, host }: IncomingHttpHeaders, allowed: readonly string[]): boolean {
  if (origin === undefined || allowed.includes(origin)) return true;
  return origin === `http://${host}` && /^(localhost|[\d.]+|\[[\da-f:]+\])(:\d+)?$/i.test(host ?? '');
}
