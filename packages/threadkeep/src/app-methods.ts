// What an app asks about its sessions, by name. Each is a call of the method that the command and the console use.
import { keyOfName, keyPrefixOf, nameOf } from '@threadkeep/conventions';
import type { Erased, Exported } from '@threadkeep/erasure';
import type { Kernel } from '@threadkeep/kernel';
import { callMethod, type CompactionResult, isThreadkeepError, type Leftover, parseInput, z } from '@threadkeep/sdk';
import type { SessionSummary } from '@threadkeep/session-methods';
import { type Counts, sum, type UsageReport } from '@threadkeep/usage';

/** The sessions whose names start so. End it with your separator: `user-4` is also the start of `user-42:a`. */
export interface Prefixed {
  prefix: string;
}

/** A session in a list. */
export interface ListedSession {
  name: string;
  title?: string;
  /** In milliseconds since 1970. */
  updatedAt: number;
}

/** A page of sessions, the most recently updated first. */
export interface SessionPage {
  sessions: ListedSession[];
  /** On all pages. */
  total: number;
  /** The `offset` of the next page, if there is one. */
  nextOffset?: number;
}

/** How full a session's context is. */
export interface SessionStatus {
  /** The size of the last prompt, or of the context after a compaction since. */
  contextTokens: number;
  /** What the last call's prompt could have. Undefined before the first answer. */
  contextWindow?: number;
  compactions: number;
  title?: string;
  /** Of the last answer. */
  model?: string;
  updatedAt?: number;
}

/** All that is stored for some sessions. */
export interface SessionsExport extends Pick<Exported, 'version' | 'exportedAt'> {
  sessions: (Exported['sessions'][number] & { name: string })[];
}

const EVERY = 2 ** 31 - 1;

const prefixed = z.strictObject({ prefix: z.string() });
const paged = z.strictObject({
  prefix: z.string().default(''),
  limit: z.int().positive().default(100),
  offset: z.int().nonnegative().default(0),
});

type Found = ListedSession & { key: string };

export class AppMethods {
  constructor(private readonly kernel: Kernel) {}

  async list(given: unknown = {}): Promise<SessionPage> {
    const { prefix, limit, offset } = parseInput(paged, given, 'options');
    const { found, total } = await this.#find(prefix, limit, offset);
    const sessions = found.map(({ name, title, updatedAt }) => ({ name, title, updatedAt }));
    return { sessions, total, nextOffset: offset + limit < total ? offset + limit : undefined };
  }

  async usage(given: unknown): Promise<Counts> {
    const totals: Counts[] = [];
    for (const { key } of await this.#all(given)) totals.push(await this.usageOf(key));
    return sum(totals);
  }

  async export(given: unknown): Promise<SessionsExport> {
    const sessions: SessionsExport['sessions'] = [];
    for (const { key, name } of await this.#all(given)) {
      const exported = await this.#call<Exported>('sessions.export', { key });
      sessions.push(...exported.sessions.map((session) => ({ ...session, name })));
    }
    return { version: 1, exportedAt: new Date(this.kernel.clock.now()).toISOString(), sessions };
  }

  async erase(given: unknown): Promise<{ erased: string[]; kept: Leftover[] }> {
    // An id that is missing must not take every tenant's sessions.
    const found = parseInput(prefixed, given, 'options').prefix === '' ? [] : await this.#all(given);
    const kept: Leftover[] = [];
    for (const { key } of found) kept.push(...(await this.eraseOne(key)).kept);
    return { erased: found.map(({ name }) => name), kept };
  }

  async eraseOne(key: string): Promise<{ kept: Leftover[] }> {
    return { kept: (await this.#call<Erased>('sessions.erase', { key })).kept };
  }

  async usageOf(key: string): Promise<Counts> {
    return (await this.#ifStarted(this.#call<UsageReport>('sessions.costs', { key })))?.total ?? sum([]);
  }

  async status(key: string): Promise<SessionStatus> {
    const { session } = await this.#call<{ session: SessionSummary | null }>('sessions.describe', { key });
    return {
      contextTokens: session?.totalTokens ?? 0,
      contextWindow: session?.contextTokens ?? undefined,
      compactions: session?.compactionCount ?? 0,
      title: session?.label,
      model: session?.model,
      updatedAt: session?.updatedAt,
    };
  }

  async setTitle(key: string, title: string | null): Promise<void> {
    await this.#call('sessions.patch', { key, label: title });
  }

  async compact(key: string, { instructions }: { instructions?: string } = {}): Promise<CompactionResult | undefined> {
    const compacting = this.#call<{ result?: CompactionResult }>('sessions.compact', { key, instructions });
    const compacted = await this.#ifStarted(compacting);
    await this.kernel.call('endCall', { sessionKey: key, isLastStep: false });
    return compacted?.result;
  }

  #call<Result>(method: string, params: object): Promise<Result> {
    return callMethod(this.kernel.registered('methods'), method, params) as Promise<Result>;
  }

  #ifStarted<Result>(calling: Promise<Result>): Promise<Result | undefined> {
    return calling.catch((error: unknown) => {
      if (isThreadkeepError(error, 'NO_SESSION')) return undefined;
      throw error;
    });
  }

  async #all(given: unknown): Promise<Found[]> {
    return (await this.#find(parseInput(prefixed, given, 'options').prefix, EVERY, 0)).found;
  }

  /** Names are compared too, since a key spells only the start of a long prefix, and a storage may ignore `keyPrefix`. */
  async #find(prefix: string, limit: number, offset: number): Promise<{ found: Found[]; total: number }> {
    const keyPrefix = keyPrefixOf(prefix);
    const isExact = keyPrefix === keyOfName(prefix);
    const page = isExact ? { limit, offset } : { limit: EVERY };
    const listed = await this.#call<{ sessions: SessionSummary[]; totalCount: number }>('sessions.list', {
      agentId: 'main',
      keyPrefix,
      ...page,
    });
    const found = listed.sessions.flatMap(({ key, sessionName, label: title, updatedAt }) => {
      const name = nameOf(key, sessionName);
      return key.startsWith(keyPrefix) && name.startsWith(prefix) ? { key, name, title, updatedAt } : [];
    });
    if (isExact) return { found, total: listed.totalCount };
    return { found: found.slice(offset, offset + limit), total: found.length };
  }
}
