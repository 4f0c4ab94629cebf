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

interface Remembered extends Omit<Quirks, 'refused'> {
  refusedUntil: Map<Feature, number>;
}

/** Each model's quirks, kept in memory: learning one again costs a refused request, which is not billed. */
export class QuirkMemory {
  readonly #models = new Map<string, Remembered>();

  constructor(private readonly api: ModelsApi) {}

  /** A copy for one call to add to. */
  recall({ name }: Target): Quirks {
    const { thinks, thinksUnopened, refusedUntil } = this.#of(name);
    const now = this.api.clock.now();
    for (const [feature, until] of refusedUntil) if (until <= now) refusedUntil.delete(feature);
    return { refused: new Set(refusedUntil.keys()), thinks, thinksUnopened };
  }

  /** Call once the model has answered without these, which shows that they were the cause. */
  noteRefused({ name }: Target, features: readonly Feature[]): void {
    if (features.length === 0) return;
    for (const feature of features) this.#of(name).refusedUntil.set(feature, this.api.clock.now() + REMEMBER_MS);
    this.api.log.warn(`${name} refuses ${features.join(', ')}. Its calls are adapted for the next hour.`);
  }

  noteAnswer({ name }: Target, seen: Omit<Quirks, 'refused'>): void {
    const model = this.#of(name);
    model.thinks ||= seen.thinks;
    model.thinksUnopened = seen.thinksUnopened ?? model.thinksUnopened;
  }

  #of(name: string): Remembered {
    const model = this.#models.get(name) ?? { thinks: false, refusedUntil: new Map() };
    this.#models.set(name, model);
    return model;
  }
}
