import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Host, messageOf, parseKey, type Route, type SessionRow, ThreadkeepError } from '@threadkeep/sdk';
import { excerpt, MIDDLE_LEFT_OUT } from '@threadkeep/transcript';
import { ifMissing, onceEach } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import type { Area } from './area.js';
import type { AgentWorkspace } from './settings.js';
import { readText } from './tools.js';

const RULES = 'AGENTS.md';
const PERSONA = ['SOUL.md', 'IDENTITY.md'];
const ABOUT_THE_OWNER = ['USER.md', 'TOOLS.md'];
const MEMORY = 'MEMORY.md';

/** About a sixth of the window, in any script. */
const BYTES_PER_WINDOW_TOKEN = 0.6;
const REMEMBERED_SESSIONS = 100;

/** The text of each file that exists, by name. */
type Files = Map<string, string>;

/** What a conversation is shown of files that it has since edited itself. */
interface OwnEdits {
  /** A reset or a compaction ends it. */
  stretch: string;
  files: Map<string, { shown?: string; written?: string }>;
}

const stretchOf = (row: SessionRow | undefined): string => `${row?.sessionId}:${row?.compactionCount ?? 0}`;

function namesFor(route: Route, area: Area, { access }: AgentWorkspace): string[] {
  if (parseKey(route.key).automation === 'subagent') return [RULES];
  if (area.confined || access === 'none') return [RULES, ...PERSONA];
  return [RULES, ...PERSONA, ...ABOUT_THE_OWNER, ...(area.hasMemory ? [MEMORY] : [])];
}

/** Small files stay whole, and the large ones share what is left. */
function withinBudget(files: Files, budget: { perFile: number; total: number }, contextWindow: number): Files {
  const left = { chars: budget.total, bytes: contextWindow * BYTES_PER_WINDOW_TOKEN };
  const fitted = new Map(files);
  const smallestFirst = [...files].sort(([, a], [, b]) => a.length - b.length);
  for (const [index, [name, text]] of smallestFirst.entries()) {
    const share = Math.min(left.chars, (left.bytes * text.length) / Buffer.byteLength(text)) / (files.size - index);
    const shown = excerpt(text, Math.max(0, Math.floor(Math.min(share, budget.perFile))), `\n${MIDDLE_LEFT_OUT}\n`);
    fitted.set(name, shown);
    left.chars -= shown.length;
    left.bytes -= Buffer.byteLength(shown);
  }
  return fitted;
}

/** The workspace's files in the system prompt: the operator's rules, the agent's persona, and what it knows of the owner. */
export class PromptFiles {
  readonly #ownEdits = new LRUCache<string, OwnEdits>({ max: REMEMBERED_SESSIONS });
  readonly #warn = onceEach((problem) => this.host.log.warn(problem));

  constructor(
    private readonly host: Host,
    private readonly workspaceOf: (route: Route) => AgentWorkspace,
    private readonly areaOf: (route: Route) => Area,
  ) {}

  async section(route: Route, row: SessionRow | undefined, contextWindow: number): Promise<string> {
    const { promptBudget } = this.workspaceOf(route);
    if (!promptBudget) return '';
    const edits = this.#editsOf(route.key, row);
    const files: Files = new Map();
    for (const [name, text] of await this.#readAll(route)) {
      const edit = edits.files.get(name);
      const shown = edit && edit.written === text ? edit.shown : text;
      if (shown) files.set(name, shown);
    }
    // Half of the operator's rules would be worse than a larger prompt.
    const rules = files.get(RULES);
    files.delete(RULES);
    const others = [...withinBudget(files, promptBudget, contextWindow)].map(
      ([name, text]) => `<file name="${name}">\n${text}\n</file>`,
    );
    return [rules, ...others].filter(Boolean).join('\n\n');
  }

  /**
   * Runs a write by the agent. The conversation has the call, so its system prompt need not change, which would
   * have all of it paid for again. Anyone else's edit shows at once.
   */
  async duringWrite<Result>(route: Route, write: () => Promise<Result>): Promise<Result> {
    const before = await this.#readAll(route);
    const result = await write();
    const edits = this.#editsOf(route.key, await this.host.use('storage').get(route.key));
    for (const [name, written] of await this.#readAll(route)) {
      if (written === before.get(name)) continue;
      const earlier = edits.files.get(name);
      const shown = earlier && earlier.written === before.get(name) ? earlier.shown : before.get(name);
      edits.files.set(name, { shown, written });
      this.#ownEdits.set(route.key, edits);
    }
    return result;
  }

  forget(key: string): void {
    this.#ownEdits.delete(key);
  }

  #editsOf(key: string, row: SessionRow | undefined): OwnEdits {
    const edits = this.#ownEdits.get(key);
    return edits?.stretch === stretchOf(row) ? edits : { stretch: stretchOf(row), files: new Map() };
  }

  /** A file that is missing is empty. */
  async #readAll(route: Route): Promise<Files> {
    const workspace = this.workspaceOf(route);
    const names = namesFor(route, this.areaOf(route), workspace);
    return new Map(
      await Promise.all(names.map(async (name) => [name, await this.#read(workspace.folder, name)] as const)),
    );
  }

  async #read(folder: string, name: string): Promise<string> {
    const file = join(folder, name);
    try {
      // Every request reads the files, so that no edit is missed. Most are absent, and an exception for each is slow.
      if (!statSync(file, { throwIfNoEntry: false })) return '';
      return (await readText(file).catch(ifMissing))?.replaceAll('\r\n', '\n').trim() ?? '';
    } catch (error) {
      const problem = `Cannot read ${file}: ${messageOf(error)}`;
      // Running without the operator's rules would be worse than not running.
      if (name === RULES) throw new ThreadkeepError('WORKSPACE_UNREADABLE', problem);
      this.#warn(`${problem}. The agent does without it.`);
      return '';
    }
  }
}
