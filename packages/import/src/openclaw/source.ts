import { dirname, join } from 'node:path';
import { messageOf, normalizeAgentId } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import { readOpenClawConfig } from './config.js';
import { checkSessionTables, DatabaseSessions, holdsSessions } from './database-sessions.js';
import { Database } from './database.js';
import { fileSessions } from './file-sessions.js';
import { type Fields, type Histories, textIn } from './history.js';
import { jobsInDatabase, jobsInFiles, type SourceJob } from './jobs.js';
import type { ImportReport } from './report.js';
import { OldPaths, type SourceFolder } from './source-folder.js';

const AGENT_DATABASE = join('agent', 'openclaw-agent.sqlite');

/** An OpenClaw state of any release. Only one of its databases is open at a time, since each takes a thread. */
export class Source {
  shared: Database | undefined;
  config: Fields | undefined;
  paths: OldPaths;
  /** By the name of the agent's folder. */
  readonly #agents = new Map<string, Database | undefined>();
  readonly #databases: Database[] = [];

  constructor(
    readonly folder: SourceFolder,
    private readonly report: ImportReport,
  ) {
    this.paths = new OldPaths([folder.root, report.source], []);
  }

  get hasSessionsInDatabase(): boolean {
    return [...this.#agents.values()].some(Boolean);
  }

  /** Finds all the parts, and fails if one has a schema that we do not know. */
  async inspect(): Promise<void> {
    const { folder, report } = this;
    const registered = await this.#inspectShared();
    this.config = readOpenClawConfig(folder, this.paths);
    const named = [valueAt(this.config, ['agents', 'list'])].flat().map((agent) => textIn(valueAt(agent, ['id'])));
    const folders = folder.namesIn('agents').filter((name) => folder.folder('agents', name));
    const others = ['main', ...named, ...registered.keys()].flatMap((id) => (id ? normalizeAgentId(id) : []));
    for (const name of new Set([...folders, ...others])) {
      const elsewhere = registered.get(name);
      const path =
        folder.file('agents', name, AGENT_DATABASE) ??
        (elsewhere && folder.file(this.paths.inside(elsewhere) ?? elsewhere));
      if (!path && elsewhere && folders.includes(name))
        report.problems.push(`The database of agent "${name}" is not in the directory: ${elsewhere}.`);
      const database = path ? await this.#open(path, 'agent') : undefined;
      if (database && holdsSessions(database)) await checkSessionTables(database);
      this.#agents.set(name, database && holdsSessions(database) ? database : undefined);
      await database?.close();
    }
  }

  /** Each agent's sessions: those of its database, then those of its files. */
  async *sessions(): AsyncGenerator<[string, Histories]> {
    const { folder, report } = this;
    const stores = new Set<string>();
    for (const [name, database] of this.#agents) {
      const agentId = normalizeAgentId(name);
      const usual = join('agents', name, 'sessions', 'sessions.json');
      const store = this.#configured(['session', 'store'], agentId) ?? usual;
      const stored = await (database && new DatabaseSessions(database, agentId, dirname(store), folder, report))
        ?.load()
        .catch((error: unknown) => void report.problems.push(`${database?.name} is damaged: ${messageOf(error)}.`));
      if (stored) yield [agentId, stored];
      await database?.close();
      // All agents may share one store.
      if (!stores.has(store)) yield [agentId, await fileSessions(folder, agentId, store, report, stored?.sessionIds)];
      stores.add(store);
    }
  }

  /** Where both have a job, OpenClaw runs the one in the database. */
  async jobs(): Promise<SourceJob[]> {
    const { shared, folder, report } = this;
    const stored = shared
      ? await jobsInDatabase(shared, folder.root, report).catch((error: unknown) => {
          report.problems.push(`The jobs in ${shared.name} cannot be read: ${messageOf(error)}.`);
          return [];
        })
      : [];
    const store = this.#configured(['cron', 'store'], '') ?? join('cron', 'jobs.json');
    if (stored.length === 0) return jobsInFiles(folder, store, report);
    if (folder.file(store)) report.left.push({ what: store, why: 'OpenClaw uses the database in its place' });
    return stored;
  }

  async close(): Promise<void> {
    for (const database of this.#databases) await database.close();
  }

  /** Returns the paths that the shared database has for the agents' databases. */
  async #inspectShared(): Promise<Map<string, string>> {
    const path = this.folder.file('state', 'openclaw.sqlite');
    const shared = (this.shared = path ? await this.#open(path, 'shared') : undefined);
    if (!shared) return new Map();
    if (shared.has('cron_jobs')) await shared.require('cron_jobs', 'store_key job_id job_json');
    // Both only help to find things, and damage to the jobs is reported when they are read.
    const select = (columns: string, table: string): Promise<Fields[]> =>
      shared.all(`SELECT ${columns} FROM ${table}`).catch(() => []);
    const stores = await select('DISTINCT store_key', 'cron_jobs');
    const former = stores.flatMap(
      ({ store_key: key }) => /^(.+)[/\\]cron[/\\]jobs\.json$/.exec(String(key))?.[1] ?? [],
    );
    this.paths = new OldPaths([this.folder.root, this.report.source], former);
    const agents = await select('agent_id, path', 'agent_databases');
    await shared.close();
    return new Map(agents.map((row) => [normalizeAgentId(String(row.agent_id)), String(row.path)]));
  }

  async #open(path: string, kind: 'agent' | 'shared'): Promise<Database | undefined> {
    const database = new Database(path, this.folder.nameOf(path));
    this.#databases.push(database);
    if (await database.inspect(kind, this.report)) return database;
    await database.close();
    return undefined;
  }

  /** The file that a key of the config names, from the state directory. */
  #configured(key: string[], agentId: string): string | undefined {
    const named = textIn(valueAt(this.config, key))?.replaceAll('{agentId}', agentId);
    const inside = named && (this.paths.inside(named) ?? (/^([~/\\$]|\w:)/.test(named) ? undefined : named));
    if (named && !inside)
      this.report.problems.push(
        `${key.join('.')} names ${named}, which is outside the directory, and was not read. Move it to its default place there, and run this again.`,
      );
    return inside;
  }
}
