import { progress } from '@threadkeep/library/internal';
import { agentIdOf, fullKey, parseKey, type SessionRow, type Storage } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import type { Outcome } from '../copy-conversation.js';
import { versionOf } from '../migrate/deletions.js';
import type { Fields } from './fields.js';
import { type History, toRowPatch } from './history.js';
import type { Ledger } from './ledger.js';
import { type Outline, outlineHistory } from './outline.js';
import type { ImportReport } from './report.js';
import { writeSession } from './write-session.js';

/** A session of this many entries reports its own progress. */
const LONG_SESSION = 20_000;

/** Where an import writes. */
export interface Target {
  storage: Storage;
  ledger: Ledger;
  report: ImportReport;
  signal: AbortSignal;
}

const idOf = (key: string, isDeleted: boolean): string => hashOf(isDeleted ? 'deleted' : 'session', key);

/** For a session whose own key is in use here. */
const keyBeside = (key: string): string => fullKey(agentIdOf(key), `openclaw:${parseKey(key).rest}`);

/** No chat reaches a session under another key, and it is erased with the session that has its own. */
function patchBeside({ key, row }: History): Fields {
  const kept = Object.entries(toRowPatch(row)).filter(
    ([field]) => !/^(last(Channel|To|AccountId|ThreadId)|deliveryContext)$/.test(field),
  );
  return { ...Object.fromEntries(kept), parentSessionKey: key, forkedFromParent: true };
}

async function isStillThere(storage: Storage, key: string, outlines: readonly Outline[]): Promise<boolean> {
  const ids = new Set(outlines.flatMap(({ conversations }) => conversations.map(({ sessionId }) => sessionId)));
  return (
    (await storage.get(key)) !== undefined && (await storage.transcripts(key)).some((info) => ids.has(info.sessionId))
  );
}

async function writeUnder(target: Target, history: History, outlines: Outline[], isBeside: boolean): Promise<Outcome> {
  const { storage, ledger, report, signal } = target;
  const key = isBeside ? keyBeside(history.key) : history.key;
  const id = idOf(history.key, history.isDeleted);
  const total = outlines.flatMap(({ conversations }) => conversations).reduce((sum, each) => sum + each.entries, 0);
  const advance = total >= LONG_SESSION ? progress(`Copying ${key}: entry`, total) : undefined;
  let copied = 0;

  const lease = report.dryRun ? undefined : await storage.acquire(key, signal);
  try {
    const row = await storage.get(key);
    const isUntouched = !row || versionOf(row) === ledger.get(id)?.target;
    const outcome = await writeSession({
      storage,
      key,
      history,
      outlines,
      patch: isUntouched ? (isBeside ? patchBeside(history) : toRowPatch(history.row)) : undefined,
      parentId: isBeside && history.isDeleted ? (await storage.get(history.key))?.sessionId : undefined,
      async commit(change) {
        signal.throwIfAborted();
        if (lease) await storage.commit(lease, change);
      },
      onText: async () => (ledger.get(id)?.isDone ? undefined : ledger.note({ id, isBeside })),
      onCopied(what, count) {
        report[what] += count;
        if (what === 'entries') advance?.(Math.min(total, (copied += count)));
      },
    });
    if (lease && outcome === 'copied' && history.isDeleted) await storage.remove(lease);
    return outcome;
  } finally {
    await lease?.release();
  }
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
  if (noted && !(await isStillThere(storage, noted.isBeside ? keyBeside(key) : key, outlines)))
    return 'it was imported before, and has since been deleted here, or rewound in OpenClaw';
  return undefined;
}

/**
 * A transcript that could not be read before may hold earlier conversations, and those cannot be put behind a later
 * one. If the key has only an empty transcript, it starts again. Says whether all can now be imported.
 */
async function makeRoomForEarlier(
  { storage, report, signal }: Target,
  key: string,
  outlines: Outline[],
): Promise<boolean> {
  const lease = report.dryRun ? undefined : await storage.acquire(key, signal);
  try {
    const stored = await storage.transcripts(key);
    if (stored.some(({ sessionId }) => sessionId === outlines[0]?.conversations[0]?.sessionId)) return true;
    if (stored.length > 1 || (await storage.readTail({ key }, 1)).length > 0) return false;
    if (lease) await storage.remove(lease, { archive: false });
    return true;
  } finally {
    await lease?.release();
  }
}

function describeArrival(report: ImportReport, { key, isDeleted, unanswered = [] }: History, isBeside: boolean): void {
  report[isDeleted ? 'deletedSessions' : 'sessions']++;
  if (isBeside && !isDeleted)
    report.notes.push(`${key} has another conversation here, so OpenClaw's is under ${keyBeside(key)}.`);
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
  if (wasDamaged && !(await makeRoomForEarlier(target, isBeside ? keyBeside(key) : key, outlines)))
    report.problems.push(
      `${key} has earlier conversations that could not be read before. Import into a new --state-dir to get them.`,
    );

  const rowNow = (): Promise<SessionRow | undefined> => storage.get(isBeside ? keyBeside(key) : key);
  const [rowBefore, countBefore] = [await rowNow(), report.entries + report.conversations];
  let outcome = await writeUnder(target, history, outlines, isBeside);
  if (outcome === 'conflict' && !isBeside && !noted?.isDone) {
    isBeside = true;
    outcome = await writeUnder(target, history, outlines, isBeside);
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
