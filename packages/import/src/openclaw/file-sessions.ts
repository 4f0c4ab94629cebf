import { statSync } from 'node:fs';
import { basename, dirname, win32 } from 'node:path';
import { fullKey, type KeyedRow, messageOf } from '@threadkeep/sdk';
import { firstRecord, parseName, readStoreFile } from '@threadkeep/storage-jsonl';
import { fieldsOf, listIn } from '@threadkeep/util';
import { linesOf } from './archives.js';
import {
  type Fields,
  type Histories,
  type History,
  keyUnder,
  type SourceTranscript,
  textIn,
  timeIn,
} from './history.js';
import type { ImportReport } from './report.js';
import type { SourceFolder } from './source-folder.js';

/** What newer releases add to an archive's name: a generation, and that it is compressed. */
const ADDED_SUFFIX = /(?<=Z)(\.[\da-f]{32})?(\.zst)?$/;

/** A transcript's file, or an archive of one. */
interface TranscriptFile {
  path: string;
  sessionId: string;
  /** When it was archived, or else started. */
  time: number;
  isDeleted: boolean;
  /** The key that its header or its trajectory names. */
  key?: string;
  parentId?: string;
}

/** The session that a header's `parentSession` names, by a path or by its id. */
export function parentIdIn({ parentSession }: Fields): string | undefined {
  const named = textIn(parentSession);
  return named && (parseName(win32.basename(named))?.sessionId ?? named);
}

/** A transcript that cannot be opened is reported when it is read. */
const openingOf = (path: string): Promise<Fields> => firstRecord(path).catch(() => ({}));

async function transcriptFiles(source: SourceFolder, folder: string): Promise<TranscriptFile[]> {
  const files: TranscriptFile[] = [];
  for (const name of source.namesIn(folder)) {
    const parsed = parseName(name.replace(ADDED_SUFFIX, ''));
    // A `.bak-<pid>-<time>` file is a damaged transcript as it was before its repair.
    if (!parsed || (parsed.kind !== 'transcript' && parsed.archivedAt === undefined)) continue;
    const path = source.file(folder, name);
    if (!path) continue;
    const trajectory = source.file(folder, `${parsed.stem}.trajectory.jsonl`);
    const header = await openingOf(path);
    files.push({
      path,
      sessionId: parsed.sessionId,
      time: parsed.archivedAt ?? timeIn(header.timestamp) ?? 0,
      isDeleted: name.includes('.jsonl.deleted.'),
      key: textIn(header.sessionKey) ?? (trajectory && textIn((await openingOf(trajectory)).sessionKey)),
      parentId: parentIdIn(header),
    });
  }
  return files.sort((a, b) => a.time - b.time);
}

/** The key of each session id. A file's name does not say whose it was. */
function findOwners(rows: readonly KeyedRow[], files: readonly TranscriptFile[]): Map<unknown, string> {
  const owners = new Map<unknown, string>();
  for (const { sessionId, key } of files) if (key) owners.set(sessionId, key);
  for (const { key, row } of rows) {
    const before = listIn(row.compactionCheckpoints).map((each) => fieldsOf(fieldsOf(each).preCompaction).sessionId);
    for (const id of [...before, ...listIn(row.usageFamilySessionIds)]) if (!owners.has(id)) owners.set(id, key);
  }
  for (const { key, row } of rows) owners.set(row.sessionId, key);
  // A fork's parent is another key's.
  const forks = rows.filter(({ row }) => row.forkedFromParent ?? row.parentSessionKey ?? row.spawnedBy);
  const forkKeys = new Set(forks.map(({ key }) => key));
  for (const { sessionId, parentId } of files.toReversed()) {
    const key = owners.get(sessionId);
    if (key && parentId && !owners.has(parentId) && !forkKeys.has(key)) owners.set(parentId, key);
  }
  return owners;
}

async function readRows(store: string | undefined, agentId: string, report: ImportReport): Promise<KeyedRow[]> {
  const complain = (problem: unknown): KeyedRow[] => (report.problems.push(messageOf(problem)), []);
  const rows = store ? await readStoreFile(store, complain).catch(complain) : [];
  return rows.map(({ key, row }) => ({ key: keyUnder(agentId, key), row }));
}

/**
 * The sessions of a `sessions.json`, and the transcripts and archives beside it.
 * @param inDatabase The ids that the agent's database has, if that holds the sessions. The store is then out of date.
 */
export async function fileSessions(
  source: SourceFolder,
  agentId: string,
  storePath: string,
  report: ImportReport,
  inDatabase?: ReadonlySet<unknown>,
): Promise<Histories> {
  const folder = dirname(storePath);
  const store = source.file(storePath);
  if (store && inDatabase) report.left.push({ what: storePath, why: 'OpenClaw uses the database in its place' });
  const rows = await readRows(inDatabase ? undefined : store, agentId, report);
  const files = (await transcriptFiles(source, folder)).filter(({ sessionId }) => !inDatabase?.has(sessionId));
  const owners = inDatabase ? new Map<unknown, string>() : findOwners(rows, files);

  const toTranscript = (sessionId: string, path: string | undefined): SourceTranscript => ({
    sessionId,
    name: path ? source.nameOf(path) : sessionId,
    lines: () => linesOf(path ?? new Uint8Array(), path?.endsWith('.zst') ?? false),
  });
  const live = new Map<string, History>();
  const current = new Map<string, SourceTranscript>();
  const inUse = new Set<string | undefined>();
  const byId = new Map(files.filter(({ path }) => path.endsWith('.jsonl')).map((file) => [file.sessionId, file.path]));
  for (const { key, row } of rows) {
    // The row's path is from where the directory used to be, so only its last part counts.
    const named = textIn(row.sessionFile) && win32.basename(String(row.sessionFile));
    const path = (named?.endsWith('.jsonl') && source.file(folder, named)) || byId.get(row.sessionId);
    if (!path && named) report.notes.push(`${key} has no transcript in ${folder}, and starts empty.`);
    inUse.add(path);
    current.set(key, toTranscript(row.sessionId, path));
    live.set(key, {
      key,
      isDeleted: false,
      row,
      transcripts: [],
      revision: path && [basename(path), statSync(path).size],
    });
  }

  const deleted = new Map<string, History>();
  const deletedIds = new Set(files.filter((file) => file.isDeleted).map((file) => file.sessionId));
  for (const { path, sessionId, time } of files.filter((file) => !inUse.has(file.path))) {
    const owner = owners.get(sessionId);
    const known = owner && keyUnder(agentId, owner);
    const isDeleted = deletedIds.has(sessionId) || (known !== undefined && !live.has(known));
    const key = known ?? fullKey(agentId, isDeleted ? 'openclaw:deleted' : 'openclaw:earlier');
    const group = isDeleted ? deleted : live;
    const history = group.get(key) ?? { key, isDeleted, row: {}, transcripts: [], revision: undefined };
    if (!group.has(key) && !isDeleted)
      report.notes.push(`Nothing says whose some transcripts in ${folder} were. They are conversations of ${key}.`);
    group.set(key, history);
    history.transcripts.push(toTranscript(sessionId, path));
    if (isDeleted || !known) Object.assign(history, { row: { updatedAt: time }, revision: history.transcripts.length });
  }
  for (const [key, transcript] of current) live.get(key)?.transcripts.push(transcript);

  const all = [...deleted.values(), ...live.values()];
  return { count: all.length, each: () => all };
}
