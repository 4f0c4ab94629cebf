// What providers' errors and answers have shown: windows, refused features and habits of reasoning.
import { type Host, z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import type { Level } from '../call/limits.js';
import type { Sampling, Target } from '../config/target.js';

const HOUR = 3_600_000;
const LOG_LIMITS = { maxBytes: 100_000, keepLines: 200 };
const MAX_CHARS = 2 ** 20;

const base = z.object({ key: z.string(), expiresAt: z.number().optional() });
const SCHEMAS = {
  window: base.extend({
    window: z.int().positive(),
    /** The cache key of the only session that it holds for. It is also the end of `key`. */
    session: z.string().optional(),
    /** The window that the server gave for itself at the time. */
    advertised: z.number().optional(),
  }),
  refusal: base.extend({ feature: z.string() }),
  habit: base.extend({ thinks: z.boolean(), thinksUnopened: z.boolean().optional() }),
};
type Kind = keyof typeof SCHEMAS;
export type Fact<Of extends Kind = Kind> = z.output<(typeof SCHEMAS)[Of]>;

/** How long each kind of fact is kept, and where, follows from what it costs to learn again. */
const KEEPING: Record<Kind, { log?: string; lifetimeMs?: number }> = {
  // A turn that waits for a summary.
  window: { log: 'models/windows', lifetimeMs: 6 * HOUR },
  // One refused request, which is not billed. The operator may soon restart the server with other flags.
  refusal: { lifetimeMs: HOUR },
  // Reasoning shown in a draft. Every answer corrects it, so it need not expire.
  habit: { log: 'models/habits' },
};

/** For measurements that serve only the next few calls. Keys and values are short. */
export const recent = <Value extends NonNullable<unknown>>(): LRUCache<string, Value> =>
  new LRUCache({ max: 1000, ttl: 6 * HOUR });

/** All that providers' errors and answers have shown, of the config's models and of callers' own. */
export class LearnedStore {
  readonly #facts = new LRUCache<string, Fact>({
    maxSize: MAX_CHARS,
    sizeCalculation: (fact) => JSON.stringify(fact).length,
  });
  #loading?: Promise<void>;

  constructor(private readonly host: Host) {}

  /** Call before reading. Storage may be set up after this plugin, so `setup` is too early. */
  load(): Promise<void> {
    this.#loading ??= this.#read().catch((err: unknown) =>
      this.host.log.warn({ err }, 'Cannot read what was learned of the models'),
    );
    return this.#loading;
  }

  get<Of extends Kind>(kind: Of, key: string): Fact<Of> | undefined {
    const fact = this.#facts.get(`${kind} ${key}`);
    return fact && this.#holds(kind, fact) ? (fact as Fact<Of>) : undefined;
  }

  /** The facts whose keys start with `prefix`. */
  list<Of extends Kind>(kind: Of, prefix: string): Fact<Of>[] {
    const start = `${kind} ${prefix}`;
    const found: Fact[] = [];
    this.#facts.forEach((fact, id) => id.startsWith(start) && this.#holds(kind, fact) && found.push(fact));
    return found as Fact<Of>[];
  }

  /** With `expiresAt: 0`, it ends the fact. */
  set<Of extends Kind>(kind: Of, given: Fact<Of>): void {
    const { log, lifetimeMs } = KEEPING[kind];
    const fact: Fact = { expiresAt: lifetimeMs && this.host.clock.now() + lifetimeMs, ...given };
    this.#facts.set(`${kind} ${fact.key}`, fact);
    if (!log) return;
    this.host.background('Saving what was learned of a model', async () => {
      const records = this.host.find('records');
      await records?.appendLog(log, fact);
      await records?.trimLog(log, LOG_LIMITS);
    });
  }

  /** A window without an expiry was stored on the word of a single error, and counts as expired. */
  #holds(kind: Kind, { expiresAt = 0 }: Fact): boolean {
    return !KEEPING[kind].lifetimeMs || expiresAt > this.host.clock.now();
  }

  async #read(): Promise<void> {
    for (const kind of Object.keys(KEEPING) as Kind[]) {
      const { log } = KEEPING[kind];
      for (const line of (log && (await this.host.find('records')?.readLog(log))) || []) {
        const { data } = SCHEMAS[kind].safeParse(line);
        if (data) this.#facts.set(`${kind} ${data.key}`, data);
      }
    }
  }
}

/** Something that a server may refuse, and that a call can do without. */
export type Feature =
  | 'tools'
  | 'images'
  | 'chat completions'
  | 'responses'
  | 'thinking off'
  | `thinking level ${Level}`
  | 'chat_template_kwargs'
  | 'cache fields'
  | 'long cache'
  | 'max_tokens'
  | 'stream_options'
  | `relayed ${string}`
  | 'stored reasoning'
  | 'reasoning_content'
  | 'answers without reasoning_content'
  | keyof Sampling;

/** What a model's server has shown of it. */
export interface Quirks {
  refused: Set<Feature>;
  thinks: boolean;
  /** Its reasoning comes inline, without an opening tag. Unknown until it has answered. */
  thinksUnopened?: boolean;
}

type Habit = Omit<Quirks, 'refused'>;

/** Hashed, since a URL may hold a password. */
const keyOf = ({ name, provider }: Target): string => `${name}#${hashOf(provider.baseUrl).slice(0, 12)}`;

/** A copy for one call to add to. */
export function recallQuirks(store: LearnedStore, target: Target): Quirks {
  const refused = store.list('refusal', `${keyOf(target)} `).map(({ feature }) => feature as Feature);
  const { thinks = false, thinksUnopened } = store.get('habit', keyOf(target)) ?? {};
  return { refused: new Set(refused), thinks, thinksUnopened };
}

export function noteRefused(store: LearnedStore, target: Target, features: readonly Feature[]): void {
  for (const feature of features) store.set('refusal', { key: `${keyOf(target)} ${feature}`, feature });
}

export function noteHabit(store: LearnedStore, target: Target, seen: Habit): void {
  const key = keyOf(target);
  const known: Habit = store.get('habit', key) ?? { thinks: false };
  const habit = { thinks: known.thinks || seen.thinks, thinksUnopened: seen.thinksUnopened ?? known.thinksUnopened };
  if (habit.thinks !== known.thinks || habit.thinksUnopened !== known.thinksUnopened)
    store.set('habit', { key, ...habit });
}
