import {
  type Host,
  type Route,
  type RowField,
  type Session,
  type SessionChange,
  type TranscriptRef,
  z,
} from '@threadkeep/sdk';

/** Fields that only OpenClaw writes. They are declared here because a reset is what they matter to. */
export const OPENCLAW_FIELDS: Record<string, RowField> = {
  estimatedCostUsd: { schema: z.unknown(), lifetime: 'conversation' },
  compactionCheckpoints: { schema: z.unknown(), lifetime: 'conversation' },
  memoryFlushContextHash: { schema: z.unknown(), lifetime: 'conversation' },
  systemSent: { schema: z.unknown(), lifetime: 'conversation' },
  fastMode: { schema: z.unknown(), lifetime: 'preference' },
};

/** What a reset starts the next conversation from, and what it records for its turn. */
export interface ResetOptions extends Pick<SessionChange, 'append' | 'progress'> {
  forkOf?: TranscriptRef;
}

/** Archives a held session's conversation and starts the next. Only the fields that describe one conversation go. */
export async function reset(
  host: Host,
  session: Session,
  route: Route,
  { forkOf, append, progress }: ResetOptions = {},
): Promise<void> {
  const previous = session.snapshot();
  const now = host.clock.now();
  const cleared = Object.fromEntries(host.fieldsOf(previous.row, 'conversation').map((field) => [field, null]));
  await session.commit({
    rotate: { previous: 'archive', topicId: route.topicId, forkOf },
    append,
    // OpenClaw's flush count is compared with the compaction count, so neither may outlive the other.
    patch: {
      ...route.patch,
      ...cleared,
      compactionCount: 0,
      memoryFlushCompactionCount: null,
      sessionStartedAt: now,
      lastInteractionAt: now,
    },
    progress,
  });
  host.emit({ type: 'reset', sessionKey: route.key, route, previous });
}
