import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep, win32 } from 'node:path';
import { unescape } from 'node:querystring';
import { agentIdOf, type Artifact, normalizeAgentId, type SessionRow, ThreadkeepError } from '@threadkeep/sdk';
import { ifMissing, namesIn } from '@threadkeep/util';
import { EndedFiles } from './ended-files.js';

const DATA = join('.threadkeep', 'data');
const AGENT_ID = '{agentId}';
/** Keeps a name, with every suffix that it may gain, within the 255 bytes that file systems allow. */
const MAX_TOPIC_CHARS = 100;

/** A store file, and our bookkeeping for it. */
export interface StorePaths {
  snapshot: string;
  /** A dot-folder, which OpenClaw ignores. */
  folder: string;
  journal: string;
  lock: string;
  staged: string;
  lastGood: string;
  newRows: string;
  /** Exists while a row is being overwritten in place. */
  blanking: string;
}

export function storePaths(snapshot: string): StorePaths {
  const folder = join(dirname(snapshot), '.threadkeep');
  const own = (suffix: string): string => join(folder, `${basename(snapshot)}.${suffix}`);
  return {
    snapshot,
    folder,
    journal: own('journal'),
    lock: own('lock'),
    staged: own('next'),
    lastGood: own('good'),
    newRows: own('added'),
    blanking: own('blanking'),
  };
}

/** What a file's name says about it. */
interface FileName {
  kind: Artifact['kind'];
  /** The transcript that it is, was or accompanies, without `.jsonl`. */
  stem: string;
  sessionId: string;
  archivedAt?: number;
}

const KINDS: [RegExp, Artifact['kind']][] = [
  [/^(.+)\.jsonl\.(?:tmp|lock|lock\.reclaim)$/, 'temporary'],
  [/^(.+)\.jsonl\.(?:reset|deleted|bak)\.(\d{4}-\d\d-\d\dT[\d.-]+Z)$/, 'archive'],
  [/^(.+)\.jsonl\.bak-\d+-\d+$/, 'archive'],
  [/^(.+)\.checkpoint\.[\w-]+\.jsonl$/, 'checkpoint'],
  [/^(.+)\.trajectory(?:\.jsonl|-path\.json)$/, 'trajectory'],
  [/^(.+)\.jsonl$/, 'transcript'],
];

/** Undefined for a file that neither we nor OpenClaw made for a session. */
export function parseName(name: string): FileName | undefined {
  for (const [pattern, kind] of KINDS) {
    const [, stem, time] = pattern.exec(name) ?? [];
    if (stem === undefined) continue;
    const sessionId = stem.replace(/^\d{4}-[\dT-]+Z_/, '').replace(/-topic-.*/, '');
    return {
      kind,
      stem,
      sessionId,
      archivedAt: Date.parse(time?.replace(/T(\d\d)-(\d\d)-/, 'T$1:$2:') ?? '') || undefined,
    };
  }
  return undefined;
}

const encode = (id: string): string => encodeURIComponent(id.toWellFormed());
const fileTime = (now: number): string => new Date(now).toISOString().replaceAll(':', '-');
export const isInside = (folder: string, path: string): boolean => path.startsWith(join(folder, sep));

export function transcriptName(sessionId: string, topicId?: string): string {
  const topic = topicId === undefined ? '' : `-topic-${encode(topicId).slice(0, MAX_TOPIC_CHARS)}`;
  return `${encode(sessionId)}${topic}.jsonl`;
}

export function successorName(sessionId: string, now: number): string {
  return `${fileTime(now).replace('.', '-')}_${transcriptName(sessionId)}`;
}

export function archivePath(path: string, why: 'reset' | 'deleted', now: number): string {
  return `${path}.${why}.${fileTime(now)}`;
}

/** Where things are in a state directory. */
export class Layout {
  readonly stateDir: string;
  readonly #template: string;
  readonly #ended = new EndedFiles();
  readonly #stores = new Map<string, string>();

  /** @param store The `session.store` setting. */
  constructor(stateDir: string, home: string, store = join('agents', AGENT_ID, 'sessions', 'sessions.json')) {
    this.stateDir = resolve(stateDir);
    this.#template = resolve(
      stateDir,
      store.replace(/^~(?=$|[\\/])/, () => home),
    );
  }

  /** Whether all agents keep their rows in one file. */
  get isShared(): boolean {
    return !this.#template.includes(AGENT_ID);
  }

  store(agentId: string): string {
    const path = this.#stores.get(agentId) ?? this.#template.replaceAll(AGENT_ID, normalizeAgentId(agentId));
    this.#stores.set(agentId, path);
    return path;
  }

  folder(agentId: string): string {
    return dirname(this.store(agentId));
  }

  /** The agents that have a store file of their own, its journal, or transcripts that have lost both. */
  async agents(): Promise<string[]> {
    const [before = '', after = ''] = this.#template.split(AGENT_ID);
    const prefix = before.slice(before.lastIndexOf(sep) + 1);
    const [suffix = ''] = after.split(sep);
    const names = await namesIn(before.slice(0, before.length - prefix.length));
    const ids = names.map((name) => normalizeAgentId(name.slice(prefix.length, name.length - suffix.length)));
    const found: string[] = [];
    for (const id of new Set(ids)) {
      const hasStore = [this.store(id), storePaths(this.store(id)).journal].some(existsSync);
      const files = !hasStore && after.includes(sep) ? await namesIn(this.folder(id)).catch(() => []) : [];
      if (hasStore || files.some((name) => name.endsWith('.jsonl'))) found.push(id);
    }
    return found;
  }

  /** A row's transcript. A path that leads elsewhere dates from before a move, so only its file name counts. */
  transcript(agentId: string, { sessionId, sessionFile }: Pick<SessionRow, 'sessionId' | 'sessionFile'>): string {
    const folder = this.folder(agentId);
    const isNamed = typeof sessionFile === 'string' && sessionFile.endsWith('.jsonl') && !sessionFile.includes('\0');
    if (!isNamed) return folder + sep + transcriptName(sessionId);
    if (dirname(sessionFile) === folder) return sessionFile;
    const path = resolve(folder, sessionFile);
    const isForeign = sep === '/' && sessionFile.includes('\\');
    const isOurs = !isForeign && (isInside(folder, path) || isInside(this.stateDir, path));
    return isOurs ? path : join(folder, win32.basename(sessionFile));
  }

  /**
   * Where the transcript of an ended session is now: it may have gained a successor, or been archived.
   * @param listed Shared by the calls of one batch, it has each folder listed once at most.
   */
  earlierTranscript(
    agentId: string,
    row: Pick<SessionRow, 'sessionId' | 'sessionFile'>,
    listed?: Set<string>,
  ): Promise<string> {
    return this.#ended.find(this.transcript(agentId, row), transcriptName(row.sessionId), listed);
  }

  /** The log of a key's earlier transcripts. */
  lineage(key: string): string {
    const name = createHash('sha256').update(key).digest('hex').slice(0, 32);
    return join(this.folder(agentIdOf(key)), '.threadkeep', 'lineage', `${name}.jsonl`);
  }

  /** The log of a key's deleted sessions whose transcripts do not name it. */
  deletedLineage(key: string): string {
    return this.lineage(key).replace(/jsonl$/, 'deleted.jsonl');
  }

  /** A named log or document. Those that OpenClaw reads too are where it looks for them. */
  named(name: string, extension: 'jsonl' | 'json'): string {
    const parts = name.split('/').map((part) => encode(part).replace(/^\./, '%2E') || '%');
    return `${join(this.stateDir, name.startsWith('cron/') ? '' : DATA, ...parts)}.${extension}`;
  }

  /** The names of the logs, or of the documents, that have this start. Only the folder that it leads to is listed. */
  async allNamed(extension: 'jsonl' | 'json', prefix: string): Promise<string[]> {
    const group = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    const names: string[] = [];
    for (const start of group ? [group] : ['cron/', '']) {
      const folder = dirname(this.named(start, extension));
      for (const file of (await readdir(folder, { recursive: true }).catch(ifMissing)) ?? []) {
        if (file.endsWith(`.${extension}`))
          names.push(start + unescape(file.slice(0, -extension.length - 1).replaceAll(sep, '/')));
      }
    }
    return names.filter((name) => name.startsWith(prefix));
  }

  /** A `sessions.json` beside the database of a current OpenClaw would stop it from starting. */
  async refuseSqlite(): Promise<void> {
    const agents = join(this.stateDir, 'agents');
    const databases = (await namesIn(agents)).map((id) => join(agents, id, 'agent', 'openclaw-agent.sqlite'));
    const found = databases.find((path) => existsSync(path));
    if (!found) return;
    throw new ThreadkeepError(
      'STATE_IS_SQLITE',
      `OpenClaw has moved the sessions in ${this.stateDir} to SQLite (${found}), which Threadkeep cannot share. Leave out --state-dir or choose another directory, and copy them there with "threadkeep import openclaw ${this.stateDir}".`,
    );
  }
}
