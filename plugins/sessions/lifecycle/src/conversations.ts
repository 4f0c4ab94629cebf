// How a key's next conversation starts: afresh, as a fork, or from an earlier one.
import {
  agentIdOf,
  type Command,
  type Host,
  isThreadkeepError,
  type Message,
  type Route,
  type RowField,
  type RowPatch,
  type Session,
  type SessionChange,
  type SessionRow,
  ThreadkeepError,
  type TranscriptInfo,
  type TranscriptRef,
  z,
} from '@threadkeep/sdk';
import { quotedRequest } from '@threadkeep/summarize';
import {
  asDrafts,
  countMessages,
  excerpt,
  history,
  isUserRequest,
  outgoingMessages,
  textOf,
} from '@threadkeep/transcript';

/** Of the child's window, when no plugin gives a budget. */
const DEFAULT_SHARE = 0.75;
const PREVIEW_MESSAGES = 20;
const PREVIEW_CHARS = 80;
const SHOWN_IN_CHAT = 10;

/** Fields that only OpenClaw writes. They are declared here because a reset is what they matter to. */
export const OPENCLAW_FIELDS: Record<string, RowField> = {
  estimatedCostUsd: { schema: z.unknown(), lifetime: 'conversation' },
  compactionCheckpoints: { schema: z.unknown(), lifetime: 'conversation' },
  memoryFlushContextHash: { schema: z.unknown(), lifetime: 'conversation' },
  systemSent: { schema: z.unknown(), lifetime: 'conversation' },
  fastMode: { schema: z.unknown(), lifetime: 'preference' },
};

/** What a reset starts the next conversation from, and what it records for its turn. */
interface ResetOptions extends Pick<SessionChange, 'append' | 'progress'> {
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

/** The change that starts a child from its parent's context; undefined if there is none, or it is too large for the child's model. */
export async function forkChange(host: Host, route: Route, patch: RowPatch = {}): Promise<SessionChange | undefined> {
  const parent = route.parentKey === undefined ? undefined : await host.read(route.parentKey);
  if (!parent?.row || parent.branch.length === 0) return undefined;

  // The child has the parent's text, so it starts with the parent's choice of provider.
  const { providerOverride, modelOverride, modelOverrideSource, turnModel } = parent.row;
  const childPatch = patch.modelOverride
    ? patch
    : { ...patch, providerOverride, modelOverride, modelOverrideSource, turnModel };
  const child = { key: route.key, agentId: agentIdOf(route.key), row: childPatch as SessionRow, branch: [], bytes: 0 };
  const room = async (): Promise<number> => {
    const report = await host.find('compactor')?.inspect(child, route);
    return report
      ? report.budget.threshold - report.size.tokens
      : (await host.use('models').chain(child.agentId, child.row))[0].contextWindow * DEFAULT_SHARE;
  };
  if (countMessages(outgoingMessages(parent.branch), host.use('tokenizer')) > (await room().catch(() => Infinity))) {
    host.log.info({ sessionKey: route.key }, 'The parent session is too large to fork, so this one starts on its own.');
    return undefined;
  }
  return {
    rotate: { previous: 'archive', topicId: route.topicId, forkOf: { key: parent.key } },
    append: asDrafts(parent.branch),
    patch: { ...childPatch, parentSessionKey: parent.key, forkedFromParent: true },
  };
}

interface Conversation extends TranscriptInfo {
  /** The last thing that the user said in it. */
  preview: string;
}

function previewOf(message: Message): string {
  const text =
    message.role === 'compactionSummary' ? (quotedRequest(message.summary) ?? '(a summary)') : textOf(message);
  return excerpt(text, PREVIEW_CHARS).replace(/\s+/g, ' ');
}

/** The key's conversations, newest first. Empty ones, and those that cleanup removed, are left out. */
export async function listConversations(host: Host, key: string, limit: number): Promise<Conversation[]> {
  const storage = host.use('storage');
  const found: Conversation[] = [];
  for (const info of await storage.transcripts(key)) {
    if (found.length >= limit) break;
    const messages = history(await storage.readTail({ key, transcriptId: info.transcriptId }, PREVIEW_MESSAGES));
    const last = messages.findLast(isUserRequest) ?? messages.at(-1);
    if (last || info.endedAt === undefined) found.push({ ...info, preview: last ? previewOf(last) : '' });
  }
  return found;
}

/** Archives the current conversation and goes on with an earlier one: the one whose id starts so, or the latest. */
export async function resume(host: Host, session: Session, route: Route, idStart = ''): Promise<string> {
  const { key } = session;
  const storage = host.use('storage');
  for (const { transcriptId, sessionId, endedAt } of await storage.transcripts(key)) {
    if (endedAt === undefined || !sessionId.startsWith(idStart)) continue;
    const { branch } = await storage.readContext({ key, transcriptId });
    if (branch.length === 0) continue;
    await reset(host, session, route, {
      forkOf: { key, transcriptId },
      append: asDrafts(branch),
      progress: { resumed: sessionId },
    });
    return sessionId;
  }
  throw new ThreadkeepError(
    'NO_CONVERSATION',
    `This session has no earlier conversation${idStart && ' with that id'}.`,
  );
}

export function conversationCommands(host: Host): Command[] {
  const describe = ({ sessionId, endedAt, preview }: Conversation): string =>
    `${sessionId.slice(0, 8)} (${endedAt === undefined ? 'current' : `until ${new Date(endedAt).toLocaleString('sv').slice(0, 16)}`}) ${preview}`.trim();
  return [
    {
      name: 'history',
      description: 'List this session’s conversations',
      idempotent: true,
      run: async (_args, { session }) =>
        (await listConversations(host, session.key, SHOWN_IN_CHAT)).map(describe).join('\n'),
    },
    {
      name: 'resume',
      usage: '[id]',
      description: 'Go back to the previous conversation, or one from /history',
      idempotent: true,
      restricted: true,
      async run(id, { session, route, progress }) {
        try {
          const sessionId = (progress.resumed as string | undefined) ?? (await resume(host, session, route, id));
          return `Resumed conversation ${sessionId.slice(0, 8)}.`;
        } catch (error) {
          if (isThreadkeepError(error, 'NO_CONVERSATION')) return error.message;
          throw error;
        }
      },
    },
  ];
}
