import { fullKey, ThreadkeepError } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

export const RECALL_TOOLS: readonly string[] = ['recall_search', 'recall_read'];

const LONGEST_SPELLING = 200;

/** Capitals and colons are escaped too, since keys give meaning to both. */
const escape = (name: string): string =>
  name.replace(/[^a-z0-9_@.-]/g, (unit) => {
    const code = unit.charCodeAt(0).toString(16);
    return code.length <= 2 ? `%${code.padStart(2, '0')}` : `%u${code.padStart(4, '0')}`;
  });

/** The key of a named session. No two names have the same one, and no channel's key is among them. */
export function keyOf(name: string): string {
  if (typeof name !== 'string') throw new ThreadkeepError('BAD_KEY', 'A session’s name must be a string.');
  const spelled = escape(name);
  const isLong = spelled.length > LONGEST_SPELLING;
  return fullKey('main', `app:${isLong ? `${spelled.slice(0, LONGEST_SPELLING / 2)}~${hashOf(name)}` : spelled}`);
}

export const isNamedKey = (key: string): boolean => key.startsWith(keyOf(''));
