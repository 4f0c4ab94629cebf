import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { normalizeAgentId } from '@threadkeep/sdk';
import { ifMissing, Lanes, liesIn } from '@threadkeep/util';
import { type Settings, workspaceOf } from './settings.js';

// Each gateway has its own workspaces, so what it knows of them is in its state directory, whatever the storage.

export async function readRecord<Value>(file: string): Promise<Value | undefined> {
  const text = await readFile(file, 'utf8').catch(ifMissing);
  return text === undefined ? undefined : (JSON.parse(text) as Value);
}

export async function writeRecord(file: string, value: unknown): Promise<void> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(temporary, JSON.stringify(value), { mode: 0o600, flush: true });
  await rename(temporary, file);
}

/** Relative inside the state directory, so that an erasure in a copy of it leaves the original alone. */
export function recordedPath(stateDir: string, path: string): string {
  return liesIn(stateDir, path) ? relative(stateDir, path) : path;
}

/** Every folder that has been an agent's workspace. Its files stay there when the config stops naming it. */
export class Folders {
  readonly #remembered = new Set<string>();
  readonly #lanes = new Lanes();

  constructor(
    private readonly settings: Settings,
    private readonly stateDir: string,
  ) {}

  current(agentId: string): string {
    return workspaceOf(agentId, this.settings, this.stateDir).folder;
  }

  /** The current one first. */
  async all(agentId: string): Promise<string[]> {
    return [...new Set([this.current(agentId), ...(await this.#lastUses(agentId)).keys()])];
  }

  /** When a former workspace was last known to be the agent's. Someone else may have written there since. */
  async leftAt(agentId: string, folder: string): Promise<number> {
    return folder === this.current(agentId) ? Infinity : ((await this.#lastUses(agentId)).get(folder) ?? 0);
  }

  /** Call it before a file is written, and before the agent leaves the config. */
  async remember(agentId: string): Promise<void> {
    if (!this.#remembered.has(agentId)) await this.noteUse(agentId);
  }

  noteUse(agentId: string): Promise<void> {
    return this.#lanes.run(agentId, async () => {
      const uses = (await this.#lastUses(agentId)).set(this.current(agentId), Date.now());
      const record = [...uses].map(([folder, time]) => [recordedPath(this.stateDir, folder), time]);
      await writeRecord(this.#record(agentId), record);
      this.#remembered.add(agentId);
    });
  }

  /** Whether the agent left the config before its workspace was recorded. */
  async isUnknown(agentId: string): Promise<boolean> {
    if (this.settings['agents.list'].length === 0 || this.configuredAgents().includes(agentId)) return false;
    return (await readRecord(this.#record(agentId))) === undefined;
  }

  configuredAgents(): string[] {
    const listed = this.settings['agents.list'].map(({ id }) => normalizeAgentId(id));
    return listed.length > 0 ? listed : ['main'];
  }

  /** Whether the folder is now the workspace of another agent. */
  isShared(agentId: string, folder: string): boolean {
    return this.configuredAgents().some((id) => id !== agentId && this.current(id) === folder);
  }

  async #lastUses(agentId: string): Promise<Map<string, number>> {
    const recorded = (await readRecord<[folder: string, time: number][]>(this.#record(agentId))) ?? [];
    return new Map(recorded.map(([folder, time]) => [resolve(this.stateDir, folder), time]));
  }

  #record(agentId: string): string {
    return join(this.stateDir, '.threadkeep', 'workspaces', `${agentId}.json`);
  }
}
