// An app names its sessions as it likes, and the methods know them by their keys.
import { fullKey, type RowField, ThreadkeepError, z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

const LONGEST_SPELLING = 200;

/** Capitals and colons are escaped too, since keys give meaning to both. */
const escape = (name: string): string =>
  name.replace(/[^a-z0-9_@.-]/g, (unit) => {
    const code = unit.charCodeAt(0).toString(16);
    return code.length <= 2 ? `%${code.padStart(2, '0')}` : `%u${code.padStart(4, '0')}`;
  });

/** The key of a named session. No two names have the same one, and no channel's key is among them. */
export function keyOfName(name: string): string {
  if (typeof name !== 'string') throw new ThreadkeepError('BAD_KEY', 'A session’s name must be a string.');
  const spelled = escape(name);
  const isLong = spelled.length > LONGEST_SPELLING;
  return fullKey('main', `app:${isLong ? `${spelled.slice(0, LONGEST_SPELLING / 2)}~${hashOf(name)}` : spelled}`);
}

/** A name too long to be spelled in its key is kept in its row. */
export const NAME_FIELD: Record<string, RowField> = { sessionName: { schema: z.string(), lifetime: 'key' } };

/** Whether a named session's key has a hash in place of its name's end. */
export const hasShortenedName = (key: string): boolean => key.includes('~');

/** How the keys of all names with this start begin. If it is long, the keys of other names may begin so too. */
export function keyPrefixOf(prefix: string): string {
  return keyOfName('') + escape(prefix).slice(0, LONGEST_SPELLING / 2);
}

/**
 * The name that a key spells, which is only the start of a long one.
 * @param kept The row's `sessionName`.
 */
export function nameOf(key: string, kept?: string): string {
  const spelled = key.slice(keyOfName('').length);
  return (
    kept ??
    spelled.replace(/%(?:u(\w{4})|(\w\w))/g, (_, long?: string, short?: string) =>
      String.fromCharCode(Number.parseInt(long ?? short ?? '', 16)),
    )
  );
}

/** Whether it is the key of an app's session. */
export const isNamedKey = (key: string): boolean => key.startsWith(keyOfName(''));
