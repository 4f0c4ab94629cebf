import { z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import type { Level } from './levels.js';
import type { Sampling } from './params.js';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';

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

/** The operator may restart the server with other flags, or put another model under the same name. */
const REMEMBER_MS = 60 * 60_000;

const LOG = 'models/habits';
const LOG_LIMITS = { maxBytes: 100_000, keepLines: 200 };

const habitRecord = z.object({ key: z.string(), thinks: z.boolean(), thinksUnopened: z.boolean().optional() });
type Habit = Omit<Quirks, 'refused'>;

/** Hashed, since a URL may hold a password. */
const keyOf = ({ name, provider }: Target): string => `${name}#${hashOf(provider.baseUrl).slice(0, 12)}`;

/**
 * Each model's quirks. How it reasons is stored, since learning that again could show reasoning in a draft.
 * What it refuses is not: learning that again costs a refused request, which is not billed.
 */
export class QuirkMemory {
  readonly #habits = new Map<string, Habit>();
  readonly #refusedUntil = new Map<string, Map<Feature, number>>();
  #loading?: Promise<void>;

  constructor(private readonly api: ModelsApi) {}

  /** A copy for one call to add to. */
  async recall(target: Target): Promise<Quirks> {
    await (this.#loading ??= this.#load().catch((err: unknown) =>
      this.api.log.warn({ err }, 'Cannot read how the models reason'),
    ));
    const now = this.api.clock.now();
    const refused = [...(this.#refusedUntil.get(target.name) ?? [])].filter(([, until]) => until > now);
    return { refused: new Set(refused.map(([feature]) => feature)), thinks: false, ...this.#habits.get(keyOf(target)) };
  }

  /** Call once the model has answered without these, which shows that they were the cause. */
  noteRefused({ name }: Target, features: readonly Feature[]): void {
    if (features.length === 0) return;
    const refusedUntil = this.#refusedUntil.get(name) ?? new Map<Feature, number>();
    for (const feature of features) refusedUntil.set(feature, this.api.clock.now() + REMEMBER_MS);
    this.#refusedUntil.set(name, refusedUntil);
    this.api.log.warn(`${name} refuses ${features.join(', ')}. Its calls are adapted for the next hour.`);
  }

  noteAnswer(target: Target, seen: Habit): void {
    const key = keyOf(target);
    const known = this.#habits.get(key) ?? { thinks: false };
    const habit = { thinks: known.thinks || seen.thinks, thinksUnopened: seen.thinksUnopened ?? known.thinksUnopened };
    if (habit.thinks === known.thinks && habit.thinksUnopened === known.thinksUnopened) return;
    this.#habits.set(key, habit);
    this.api.background('saving how a model reasons', async () => {
      const records = this.api.find('records');
      await records?.appendLog(LOG, { key, ...habit });
      await records?.trimLog(LOG, LOG_LIMITS);
    });
  }

  async #load(): Promise<void> {
    for (const line of (await this.api.find('records')?.readLog(LOG)) ?? []) {
      const { data } = habitRecord.safeParse(line);
      if (data) this.#habits.set(data.key, { thinks: data.thinks, thinksUnopened: data.thinksUnopened });
    }
  }
}
