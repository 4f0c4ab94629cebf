import { progress } from '@threadkeep/library/internal';
import {
  agentIdOf,
  type Change,
  fullKey,
  type Lease,
  parseKey,
  type SessionRow,
  type Storage,
  type TranscriptHeader,
} from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { copyConversation, type Outcome } from '../copy-conversation.js';
import { versionOf } from '../migrate/copy-session.js';
import { type OpenConversation, type Outline, outlineHistory, readConversations } from './conversations.js';
import { parentIdIn } from './file-sessions.js';
import { type Fields, type History, textIn, timeIn, toRowPatch } from './history.js';
import type { Ledger } from './ledger.js';
import type { ImportReport } from './report.js';

/** A session of this many entries reports its own progress. */
const LONG_SESSION = 20_000;

export interface Target {
  storage: Storage;
  ledger: Ledger;
  report: ImportReport;
  signal: AbortSignal;
}

interface Writing {
  history: History;
  outlines: readonly Outline[];
  /** It goes under a key of its own, because its key is in use here. */
  isBeside: boolean;
}

/** What the ledger knows a session by. */
const idOf = (key: string, isDeleted: boolean): string => hashOf(isDeleted ? 'deleted' : 'session', key);

/** The key that a session has here. */
const keyHere = (key: string, isBeside: boolean | undefined): string =>
  isBeside ? fullKey(agentIdOf(key), `openclaw:${parseKey(key).rest}`) : key;

/** No chat reaches a session under another key, and it is erased with the session that has its own. */
function patchFor({ key, row }: History, isBeside: boolean): Fields {
  if (!isBeside) return toRowPatch(row);
  const kept = Object.entries(toRowPatch(row)).filter(
    ([field]) => !/^(last(Channel|To|AccountId|ThreadId)|deliveryContext)$/.test(field),
  );
  return { ...Object.fromEntries(kept), parentSessionKey: key, forkedFromParent: true };
}

/** Runs `work` with the key's lease. A dry run takes none, and so can write nothing. */
async function withLease<Result>(
  { storage, report, signal }: Target,
  key: string,
  work: (lease: Lease | undefined) => Promise<Result>,
): Promise<Result> {
  const lease = report.dryRun ? undefined : await storage.acquire(key, signal);
  return work(lease).finally(() => lease?.release());
}

function headerFor(
  key: string,
  { conversation, header }: OpenConversation,
  at: number,
  parentId?: string,
): TranscriptHeader {
  return {
    type: 'session',
    version: 3,
    id: conversation.sessionId,
    timestamp: new Date(timeIn(header.timestamp) ?? at).toISOString(),
    cwd: textIn(header.cwd) ?? '/',
    parentSession: parentId ?? parentIdIn(header),
    sessionKey: key,
  };
}

/** Copies a key's conversations, from the one at which an earlier run stopped. */
async function writeConversations(target: Target, writing: Writing, lease: Lease | undefined): Promise<Outcome> {
  const { storage, ledger, report, signal } = target;
  const { history, outlines, isBeside } = writing;
  const key = keyHere(history.key, isBeside);
  const id = idOf(history.key, history.isDeleted);
  const conversations = outlines.flatMap((outline) => outline.conversations);
  const ids = conversations.map(({ sessionId }) => sessionId);
  const there = await storage.get(key);
  const resumed = there && (await storage.transcripts(key)).find(({ sessionId }) => ids.includes(sessionId));
  if (there && !resumed) return 'conflict';

  const updatedAt = timeIn(history.row.updatedAt) ?? 0;
  const notBefore = (time: number): number => Math.max(time, Number(there?.updatedAt) || 0);
  // The row's fields are set only if it is new, or if nobody has changed it.
  let patch = !there || versionOf(there) === ledger.get(id)?.target ? patchFor(history, isBeside) : undefined;
  // In the header, so that the erasure of the session that has its key takes this one along.
  const parentId = isBeside && history.isDeleted ? (await storage.get(history.key))?.sessionId : undefined;
  const total = conversations.reduce((sum, { entries }) => sum + entries, 0);
  const advance = total >= LONG_SESSION ? progress(`Copying ${key}: entry`, total) : undefined;
  const entriesBefore = report.entries;
  async function commit(change: Change): Promise<void> {
    signal.throwIfAborted();
    if (lease) await storage.commit(lease, change);
  }

  for await (const open of readConversations(history, outlines, resumed?.sessionId)) {
    const { conversation, header, entries } = open;
    const { sessionId, startedAt = updatedAt } = conversation;
    const isLast = sessionId === ids.at(-1);
    const at = notBefore(Math.min(startedAt, updatedAt));
    const outcome = await copyConversation({
      storage,
      key,
      sessionId,
      entries,
      stored: sessionId === resumed?.sessionId ? resumed : undefined,
      imported: { header: headerFor(key, open, at, parentId) },
      hasParent: Boolean(header.parentSession),
      async start(change) {
        const sessionStartedAt = (isLast && timeIn(history.row.sessionStartedAt)) || startedAt;
        await commit({ ...change, patch: { ...patch, sessionStartedAt }, at });
        patch = undefined;
        report.conversations++;
      },
      async append(append) {
        // Noted once the key has a row, and before any text is stored.
        if (!ledger.get(id)?.isDone) await ledger.note({ id, isBeside });
        await commit({ append, at: isLast ? notBefore(updatedAt) : at });
        report.entries += append.length;
        advance?.(Math.min(total, report.entries - entriesBefore));
      },
    });
    if (outcome !== 'copied') return isLast ? outcome : 'conflict';
  }
  if (patch || (await storage.get(key))?.updatedAt !== notBefore(updatedAt))
    await commit({ patch, at: notBefore(updatedAt) });
  return 'copied';
}

/** Writes a session. One that OpenClaw has deleted is then archived. */
function writeSession(target: Target, writing: Writing): Promise<Outcome> {
  const { history, isBeside } = writing;
  return withLease(target, keyHere(history.key, isBeside), async (lease) => {
    const outcome = await writeConversations(target, writing, lease);
    if (lease && outcome === 'copied' && history.isDeleted) await target.storage.remove(lease);
    return outcome;
  });
}

/** Why an earlier run rules out writing this session now. */
async function whyNotAgain(
  { storage, ledger }: Target,
  history: History,
  outlines: Outline[],
): Promise<string | undefined> {
  const { key, isDeleted } = history;
  const noted = ledger.get(idOf(key, isDeleted));
  if (isDeleted && (noted ? noted.isDone : ledger.get(idOf(key, false))))
    return 'OpenClaw has a deleted session of this key, which an earlier run has imported';
  if (!noted) return undefined;
  const here = keyHere(key, noted.isBeside);
  const stored = (await storage.get(here)) ? await storage.transcripts(here) : [];
  const ids = new Set(outlines.flatMap(({ conversations }) => conversations.map(({ sessionId }) => sessionId)));
  if (stored.some(({ sessionId }) => ids.has(sessionId))) return undefined;
  return 'it was imported before, and has since been deleted here, or rewound in OpenClaw';
}

/**
 * A transcript that could not be read before may hold earlier conversations, and those cannot be put behind a later
 * one. If the key has only an empty transcript, it starts again. Says whether all can now be imported.
 */
function makeRoomForEarlier(target: Target, key: string, outlines: Outline[]): Promise<boolean> {
  const { storage } = target;
  return withLease(target, key, async (lease) => {
    const stored = await storage.transcripts(key);
    if (stored.some(({ sessionId }) => sessionId === outlines[0]?.conversations[0]?.sessionId)) return true;
    if (stored.length > 1 || (await storage.readTail({ key }, 1)).length > 0) return false;
    if (lease) await storage.remove(lease, { archive: false });
    return true;
  });
}

function describeArrival(report: ImportReport, { key, isDeleted, unanswered = [] }: History, isBeside: boolean): void {
  report[isDeleted ? 'deletedSessions' : 'sessions']++;
  if (isBeside && !isDeleted)
    report.notes.push(`${key} has another conversation here, so OpenClaw's is under ${keyHere(key, true)}.`);
  if (unanswered.length > 0)
    report.notes.push(
      `${key} had ${unanswered.length} pending message(s) that OpenClaw accepted and never answered. They end its history, outside the context; send them again for an answer.`,
    );
}

/** Copies one session, unless an earlier run did. It never changes what has been said here, nor brings back what was deleted. */
export async function importSession(target: Target, history: History): Promise<void> {
  const { storage, ledger, report } = target;
  const { key, isDeleted } = history;
  const id = idOf(key, isDeleted);
  const noted = ledger.get(id);
  const revision = hashOf(history.row.updatedAt, history.revision);
  if (noted?.source === revision) {
    report.alreadyImported++;
    return;
  }

  const problems: string[] = [];
  const outlines = await outlineHistory(history, problems);
  report.problems.push(...problems.map((problem) => `${key}, ${problem}.`));
  if (outlines.length === 0) return;
  const source = problems.length === 0 ? revision : undefined;
  let isBeside = noted?.isBeside ?? false;

  const why = await whyNotAgain(target, history, outlines);
  // The run before this one ended just after it had archived the session.
  if (why && isDeleted && noted && !noted.isDone) return ledger.note({ id, isDone: true, isBeside, source });
  if (why) return void report.left.push({ what: key, why });

  const wasDamaged = noted?.isDone && noted.source === undefined;
  if (wasDamaged && !(await makeRoomForEarlier(target, keyHere(key, isBeside), outlines)))
    report.problems.push(
      `${key} has earlier conversations that could not be read before. Import into a new --state-dir to get them.`,
    );

  const rowNow = (): Promise<SessionRow | undefined> => storage.get(keyHere(key, isBeside));
  const [rowBefore, countBefore] = [await rowNow(), report.entries + report.conversations];
  let outcome = await writeSession(target, { history, outlines, isBeside });
  if (outcome === 'conflict' && !isBeside && !noted?.isDone) {
    isBeside = true;
    outcome = await writeSession(target, { history, outlines, isBeside });
  }
  if (outcome === 'conflict') {
    const hint = 'it no longer starts as its copy here does; import into a new --state-dir to read the rest';
    return void report.left.push({ what: key, why: hint });
  }

  // Once the user has changed a row, no later run may patch it.
  const row = await rowNow();
  const wasUntouched = !noted?.isDone || (rowBefore && versionOf(rowBefore) === noted.target);
  const isUntouched = row && wasUntouched && row.updatedAt === history.row.updatedAt;
  await ledger.note({ id, isDone: true, isBeside, source, target: isUntouched ? versionOf(row) : undefined });
  if (report.entries + report.conversations > countBefore) describeArrival(report, history, isBeside);
  else report.alreadyImported++;
}
