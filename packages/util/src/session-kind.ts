import { type KeyedRow, parseKey } from '@threadkeep/sdk';

/** The kinds by which lists and searches filter sessions. */
export const SESSION_KINDS = ['direct', 'group', 'cron'] as const;

export function sessionKindOf({ key, row }: KeyedRow): (typeof SESSION_KINDS)[number] {
  const { chatType = 'direct', automation } = parseKey(key);
  if (chatType !== 'direct' || (row.chatType ?? 'direct') !== 'direct') return 'group';
  return automation === 'cron' ? 'cron' : 'direct';
}
