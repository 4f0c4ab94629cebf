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

/** What the bundled catalogue knows. It only goes online if `updatePrices` is called, which it never is. */
export async function lookUp({ provider, id }: ModelRef): Promise<{ window?: number; prices?: Prices }> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const sold = calcPrice({}, id, { providerId: provider });
  return {
    // Behind a proxy a model keeps its window, but not its price.
    window: sold?.model.context_window ?? calcPrice({}, id)?.model.context_window,
    prices: sold ? pricesFrom(sold.model_price) : undefined,
  };
}
