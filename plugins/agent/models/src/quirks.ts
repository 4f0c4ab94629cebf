import { hashOf } from '@threadkeep/util';
import type { Level } from './levels.js';
import type { Sampling } from './params.js';
import type { LearnedStore } from './store.js';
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
