import * as fs from 'node:fs';
import { dirname, isAbsolute, join, normalize, relative, resolve } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { messageOf, normalizeAgentId } from '@threadkeep/sdk';
import { fieldsOf, hashOf, liesIn, valueAt } from '@threadkeep/util';
import { textIn } from './history.js';
import type { ImportReport } from './report.js';
import type { SourceFolder } from './source-folder.js';
import type { Source } from './source.js';

/** The directory itself, what is above it, and the folders that hold sessions or are ours in the target. */
const RESERVED =
  /^(\.|agents([/\\][^/\\]+)?)$|^(\.\.|state|cron|\.threadkeep|agents[/\\][^/\\]+[/\\](agent|sessions))([/\\]|$)/;

const exists = (path: string): boolean => fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/**
 * Puts files into the state directory, each whole or not at all. It replaces none, and puts none there a second time.
 * Its list of them is local, as the files are, also where the sessions are in a shared database.
 */
export class FileCopier {
  readonly #folder: string;
  readonly #done: Set<string>;

  constructor(
    private readonly source: SourceFolder,
    private readonly report: ImportReport,
    private readonly signal: AbortSignal,
  ) {
    this.#folder = join(report.stateDir, '.threadkeep', 'import');
    const list = join(this.#folder, 'files');
    this.#done = new Set(fs.existsSync(list) ? fs.readFileSync(list, 'utf8').split('\n') : []);
  }

  wasPlaced(name: string): boolean {
    return this.#done.has(hashOf(name));
  }

  has(name: string, text: string): boolean {
    const path = join(this.report.stateDir, name);
    return fs.existsSync(path) && fs.readFileSync(path, 'utf8') === text;
  }

  /** Returns whether it was written. */
  write(name: string, text: string): boolean {
    const make = (path: string): void => fs.writeFileSync(path, text, { mode: 0o600, flush: true });
    return this.#place(name, make, () => this.has(name, text));
  }

  /** Copies a file or a folder to the same place in the state directory. */
  async copy(named: string): Promise<void> {
    const name = normalize(named).replace(/[/\\]$/, '');
    const leave = (why: string): void => void this.report.left.push({ what: name, why });
    if (RESERVED.test(name)) return leave('the config names it, but it is no place for an agent’s own files');
    const path = this.source.folder(name) ?? this.source.file(name);
    if (path && this.source.nameOf(path) !== name) return leave(`it is a link to ${this.source.nameOf(path)}`);
    if (path) await this.#copyTree(path, name, path);
  }

  async #copyTree(path: string, name: string, top: string): Promise<void> {
    this.signal.throwIfAborted();
    const leave = (why: string): void => void this.report.left.push({ what: name, why });
    let children: string[] = [];
    try {
      const stats = fs.lstatSync(path);
      if (stats.isDirectory()) {
        children = fs.readdirSync(path).sort();
        if (children.length === 0) this.#place(name, (to) => fs.mkdirSync(to, 0o700));
        // Lets an interrupt in.
        await nextTick();
      } else if (stats.isFile()) {
        const isSame = (to: string): boolean =>
          fs.statSync(to).size === stats.size && fs.readFileSync(to).equals(fs.readFileSync(path));
        const make = (to: string): void => {
          fs.copyFileSync(path, to);
          fs.chmodSync(to, 0o600 | (stats.mode & 0o100));
          fs.utimesSync(to, stats.atime, stats.mtime);
        };
        if (this.#place(name, make, isSame)) this.report.files++;
      } else if (stats.isSymbolicLink()) {
        const link = fs.readlinkSync(path);
        const staysInside =
          !isAbsolute(link) &&
          liesIn(top, resolve(dirname(path), link)) &&
          fs.existsSync(path) &&
          liesIn(top, fs.realpathSync.native(path));
        if (!staysInside) leave(`it is a link to ${link}, which is not in the workspace`);
        else if (this.#place(name, (to) => fs.symlinkSync(link, to))) this.report.files++;
      } else leave('it is not a file');
    } catch (error) {
      this.report.problems.push(`${name} was not copied: ${messageOf(error)}.`);
    }
    for (const child of children) await this.#copyTree(join(path, child), join(name, child), top);
  }

  /** Returns whether it is new. Without `isSame`, whatever has that name already will do. */
  #place(name: string, make: (path: string) => void, isSame?: (path: string) => boolean): boolean {
    if (this.wasPlaced(name)) return false;
    const { stateDir, dryRun } = this.report;
    const path = join(stateDir, name);
    const isNew = !exists(path);
    if (!isNew && isSame && !isSame(path)) {
      this.report.left.push({ what: name, why: `${stateDir} has another file of that name` });
      return false;
    }
    this.#done.add(hashOf(name));
    if (dryRun) return isNew;
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    if (isNew) {
      const partial = join(this.#folder, 'partial');
      fs.rmSync(partial, { force: true, recursive: true });
      make(partial);
      fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      fs.renameSync(partial, path);
    }
    fs.appendFileSync(join(this.#folder, 'files'), `${hashOf(name)}\n`, { mode: 0o600 });
    return isNew;
  }
}

const CHECKLISTS = `SELECT declaration_key, content FROM cron_job_scratch JOIN cron_jobs USING (store_key, job_id)
  WHERE declaration_key LIKE 'heartbeat:%' AND content <> ''`;

/** An agent's workspace, from the state directory. Undefined if it is not a folder there. */
function workspaceOf({ config, paths, folder }: Source, agentId: string): string | undefined {
  const entries = fieldsOf(valueAt(config, ['agents', 'entries']));
  const ids = Object.keys(entries);
  const isDefault = agentId === (ids.find((id) => fieldsOf(entries[id]).default) ?? ids[0] ?? 'main');
  const named = textIn(
    fieldsOf(entries[agentId]).workspace ?? (isDefault && valueAt(config, ['agents', 'defaults', 'workspace'])),
  );
  const name = named ? paths.inside(named) : isDefault ? 'workspace' : `workspace-${agentId}`;
  const path = name && folder.folder(name);
  return path && relative(folder.root, path);
}

/** Newer releases have moved each `HEARTBEAT.md` into the database. Heartbeats here read the file. */
export async function importChecklists(source: Source, files: FileCopier, report: ImportReport): Promise<void> {
  if (!source.shared?.has('cron_job_scratch')) return;
  // Older schemas have no declared jobs.
  for (const row of await source.shared.all(CHECKLISTS).catch(() => [])) {
    const agentId = normalizeAgentId(String(row.declaration_key).slice('heartbeat:'.length));
    const workspace = workspaceOf(source, agentId);
    if (!workspace)
      report.left.push({
        what: `the heartbeat checklist of agent "${agentId}"`,
        why: 'its workspace is not in the state directory; write a HEARTBEAT.md there',
      });
    else if (files.write(join(workspace, 'HEARTBEAT.md'), String(row.content))) report.files++;
  }
  await source.shared.close();
}
