import type { EntryDraft, Host, Route, Session, SessionChange, SessionRow, TranscriptRef } from '@threadkeep/sdk';

/** Fields that describe one conversation. All others, such as toggles, belong to the key and carry over. */
const CONVERSATION_FIELDS = [
  'inputTokens',
  'outputTokens',
  'totalTokens',
  'totalTokensFresh',
  'cacheRead',
  'cacheWrite',
  'estimatedCostUsd',
  'compactionCheckpoints',
  'memoryFlushAt',
  'memoryFlushCompactionCount',
  'memoryFlushContextHash',
  'abortedLastRun',
  'systemSent',
  'queuedNotices',
];

/** A fallback that OpenClaw chose by itself is not the user's choice. */
const AUTOMATIC_MODEL_FIELDS = ['providerOverride', 'modelOverride', 'modelOverrideSource'];

/** The change that archives a key's conversation and starts the next. */
export function resetChange(row: SessionRow | undefined, route: Route, now: number): SessionChange {
  const cleared = [...CONVERSATION_FIELDS, ...(row?.modelOverrideSource === 'auto' ? AUTOMATIC_MODEL_FIELDS : [])];
  return {
    rotate: { previous: 'archive', topicId: route.topicId },
    patch: {
      ...Object.fromEntries(cleared.map((field) => [field, null])),
      compactionCount: 0,
      sessionStartedAt: now,
      lastInteractionAt: now,
    },
  };
}

/** Resets a held session, to an empty conversation or one that continues an earlier transcript. */
export async function reset(
  host: Host,
  session: Session,
  route: Route,
  earlier?: { forkOf: TranscriptRef; append: EntryDraft[] },
): Promise<void> {
  const previous = session.snapshot();
  const { patch } = resetChange(previous.row, route, host.clock.now());
  await session.commit({
    rotate: { previous: 'archive', topicId: route.topicId, forkOf: earlier?.forkOf },
    append: earlier?.append,
    patch: { ...route.patch, ...patch },
  });
  host.emit({ type: 'reset', sessionKey: route.key, route, previous });
}
