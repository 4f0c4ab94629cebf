import {
  type Command,
  type Host,
  isThreadkeepError,
  type Route,
  type Session,
  ThreadkeepError,
  type TranscriptInfo,
} from '@threadkeep/sdk';
import { quotedRequest } from '@threadkeep/summarize';
import { asDrafts, excerpt, history, isUserRequest, textOf } from '@threadkeep/transcript';
import { reset } from './reset.js';

const PREVIEW_MESSAGES = 20;
const SHOWN_IN_CHAT = 10;

/** One of a key's conversations. */
export interface Conversation extends TranscriptInfo {
  /** The last thing that the user said in it. */
  preview: string;
}

/** The key's conversations, newest first. Empty ones, and those that cleanup removed, are left out. */
export async function listConversations(host: Host, key: string, limit: number): Promise<Conversation[]> {
  const storage = host.use('storage');
  const found: Conversation[] = [];
  for (const info of await storage.transcripts(key)) {
    if (found.length >= limit) break;
    const messages = history(await storage.readTail({ key, transcriptId: info.transcriptId }, PREVIEW_MESSAGES));
    const last = messages.findLast(isUserRequest) ?? messages.at(-1);
    if (last || info.endedAt === undefined)
      found.push({
        ...info,
        preview: last
          ? excerpt(
              last.role === 'compactionSummary' ? (quotedRequest(last.summary) ?? '(a summary)') : textOf(last),
              80,
            ).replace(/\s+/g, ' ')
          : '',
      });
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
