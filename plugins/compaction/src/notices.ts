import type { CompactionResult, Session, Turn } from '@threadkeep/sdk';
import type { Settings } from './settings.js';

const count = (tokens: number): string => tokens.toLocaleString('en-US');

export const describeSizes = ({ tokensBefore, tokensAfter }: CompactionResult): string =>
  `${count(tokensBefore)} → ${count(tokensAfter)} tokens`;

/** A provider's error can hold addresses and account details, so only the owner reads it, in private. */
export function describeFailure(cause: string, { route }: Turn): string {
  const detail = route.owner && route.chatType === 'direct' ? ` ${cause}` : '';
  return `Compaction failed, and the history is unchanged.${detail}`;
}

export function announceStart(settings: Settings, turn: Turn): void {
  if (settings.notifyUser && !turn.message.system) void turn.notify('🧹 Compacting the conversation…');
}

export function announceWait(turn: Turn): void {
  if (!turn.message.system)
    void turn.notify('🧹 Your message is saved. Older messages are being summarised to make room for it…');
}

/** Tells the user of an automatic compaction, if they asked to know or if it was degraded. */
export function announceEnd(
  settings: Settings,
  turn: Turn,
  result: CompactionResult,
  { row }: Session,
): Promise<void> | undefined {
  if (result.degraded) {
    return turn.notify(
      '⚠️ No summariser worked, so older messages were condensed without a model (degraded). They are still stored in full.',
    );
  }
  const verbose = ['on', 'full'].includes(row?.verboseLevel ?? 'off');
  if (!verbose && (!settings.notifyUser || turn.message.system)) return undefined;
  return turn.notify(`🧹 Auto-compaction complete (count ${row?.compactionCount}; ${describeSizes(result)}).`);
}
