import type { CompactionResult, Exchange, Session } from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';
import type { Settings } from './settings.js';

export type Listener = Pick<Exchange, 'notify' | 'isUnattended'>;

export const describeSizes = ({ tokensBefore, tokensAfter }: CompactionResult): string =>
  `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`;

/** A provider's error can hold addresses and account details, so only the owner reads it, in private. */
export async function announceFailure(exchange: Exchange, cause: string): Promise<void> {
  const { route, isUnattended } = exchange;
  const detail = route.owner && route.chatType === 'direct' ? ` ${cause}` : '';
  if (!isUnattended) await exchange.notify(`Compaction failed, and the history is unchanged.${detail}`);
}

export function announceLeftOut(exchange: Listener): void {
  void exchange.notify('An earlier message is too large for the model. It is saved, and left out of the conversation.');
}

export function announceStart(settings: Settings, exchange: Listener): void {
  if (settings.notifyUser && !exchange.isUnattended) void exchange.notify('🧹 Compacting the conversation…');
}

export function announceWait(exchange: Listener): void {
  if (!exchange.isUnattended)
    void exchange.notify('🧹 Your message is saved. Older messages are being summarised to make room for it…');
}

/** Tells the user of an automatic compaction, if they asked to know or if it was degraded. */
export function announceEnd(
  settings: Settings,
  exchange: Listener,
  result: CompactionResult,
  { row }: Session,
): Promise<void> | undefined {
  // A model that cannot write summaries would bring the warning in every cycle.
  if (result.degraded && (result.rejected?.times ?? 1) === 1) {
    return exchange.notify(
      '⚠️ No summariser worked, so older messages were condensed without a model (degraded). They are still stored in full.',
    );
  }
  const verbose = ['on', 'full'].includes(row?.verboseLevel ?? 'off');
  if (!verbose && (!settings.notifyUser || exchange.isUnattended)) return undefined;
  return exchange.notify(`🧹 Auto-compaction complete (count ${row?.compactionCount}; ${describeSizes(result)}).`);
}
