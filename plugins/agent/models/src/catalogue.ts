import type { ModelPrice } from '@pydantic/genai-prices';
import type { Usage } from '@threadkeep/sdk';
import type { ModelRef } from './names.js';

/** Dollars per million tokens. Some models charge more for every token of a long prompt. */
export type Prices = (promptTokens: number) => Omit<Usage['cost'], 'total'>;

function pricesFrom(listed: ModelPrice): Prices {
  return (promptTokens) => {
    const rate = (key: string): number => {
      const price = listed[key] ?? listed.input_mtok ?? 0;
      if (typeof price === 'number') return price;
      return price.tiers.findLast((tier) => promptTokens > tier.start)?.price ?? price.base;
    };
    return {
      input: rate('input_mtok'),
      output: rate('output_mtok'),
      cacheRead: rate('cache_read_mtok'),
      cacheWrite: rate('cache_write_mtok'),
    };
  };
}

/** What the catalogue knows about a model. */
export interface Listing {
  window?: number;
  prices?: Prices;
  /** The size of prompt above which every token costs more. */
  priceStepTokens?: number;
}

/** For members of current families that the catalogue lacks, or lists without a window. */
const FAMILIES: [RegExp, Listing][] = [
  [/\bclaude-haiku-5\b/, { window: 1_000_000, priceStepTokens: 100_000 }],
  [/\bclaude-(sonnet|opus|fable)-5\b/, { window: 1_000_000 }],
  [/\bgemini-(2\.5|3(\.\d)?)-(pro|flash)(?!.*(image|tts|live|audio))/, { window: 1_048_576 }],
  [/\bgpt-5\.6(?!.*(mini|nano|chat|image))/, { window: 1_050_000, priceStepTokens: 272_000 }],
];

function priceStepIn(listed: ModelPrice | undefined): number | undefined {
  const price = listed?.input_mtok;
  return typeof price === 'object' ? price.tiers.find((tier) => tier.price > price.base)?.start : undefined;
}

/** What the bundled catalogue knows. It only goes online if `updatePrices` is called, which it never is. */
export async function lookUp({ provider, id }: ModelRef): Promise<Listing> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const sold = calcPrice({}, id, { providerId: provider });
  // Behind a proxy a model keeps its window and the size at which its price rises, but not the price.
  const made = calcPrice({}, id);
  const family = FAMILIES.find(([pattern]) => pattern.test(id))?.[1];
  const priced = sold ?? made;
  return {
    window: sold?.model.context_window ?? made?.model.context_window ?? family?.window,
    prices: sold ? pricesFrom(sold.model_price) : undefined,
    priceStepTokens: priced ? priceStepIn(priced.model_price) : family?.priceStepTokens,
  };
}
