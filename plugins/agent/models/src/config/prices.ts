// The bundled catalogue of windows and prices, and what a call costs.
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import type { ModelPrice } from '@pydantic/genai-prices';
import type { Usage } from '@threadkeep/sdk';
import { addsUpCalls, noUsage, promptTokens } from '@threadkeep/transcript';
import type { ModelRef } from './names.js';
import type { Target } from './target.js';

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
interface Listing {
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

const perMillion = (input: number, output: number, read: number, write = input): ModelPrice => ({
  input_mtok: input,
  output_mtok: output,
  cache_read_mtok: read,
  cache_write_mtok: write,
});

const stepped = (base: number, factor: number): ModelPrice[string] => ({
  base,
  tiers: [{ start: 272_000, price: base * factor }],
});

/** The vendors' prices of January 2027 that the catalogue lacks or has wrong, by `provider/id`. */
const NEWER_PRICES: [RegExp, ModelPrice][] = [
  [/^anthropic\/claude-fable-5[-.]2\b/, perMillion(8, 40, 0.2, 10)],
  [/^anthropic\/claude-opus-5[-.]6\b/, perMillion(4, 20, 0.2, 5)],
  [/^anthropic\/claude-sonnet-5[-.]6\b/, perMillion(2, 10, 0.1, 2.5)],
  [/^mistral\/mistral-large-latest$/, perMillion(0.7, 2.1, 0.07)],
  [
    /^openai\/gpt-5\.6(-sol\b|$)/,
    {
      input_mtok: stepped(5, 2),
      output_mtok: stepped(30, 1.5),
      cache_read_mtok: stepped(0.5, 2),
      cache_write_mtok: stepped(6.25, 2),
    },
  ],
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
  const price = NEWER_PRICES.find(([pattern]) => pattern.test(`${provider}/${id}`))?.[1] ?? sold?.model_price;
  return {
    window: sold?.model.context_window ?? made?.model.context_window ?? family?.window,
    prices: price && pricesFrom(price),
    priceStepTokens: priced ? priceStepIn(priced.model_price) : family?.priceStepTokens,
  };
}

const KINDS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;

/** The providers' own fields that the SDKs do not read. */
interface RawUsage {
  prompt_tokens_details?: { cache_write_tokens?: unknown } | null;
  prompt_cache_hit_tokens?: unknown;
  cost?: unknown;
  is_byok?: unknown;
  cost_details?: { upstream_inference_cost?: unknown } | null;
}

/** Sets the total to what OpenRouter charged. It gives no parts, so ours keep their proportions. */
function applyReportedCost({ cost }: Usage, raw: RawUsage): void {
  if (typeof raw.cost !== 'number' || raw.cost < 0) return;
  // With the user's own key for the provider, `cost` is only OpenRouter's fee.
  const total = raw.cost + (raw.is_byok ? Number(raw.cost_details?.upstream_inference_cost) || 0 : 0);
  if (cost.total > 0) for (const kind of KINDS) cost[kind] *= total / cost.total;
  cost.total = total;
}

/** The same usage, at the model's prices. */
export function withCost(usage: Usage, target: Target, isLongCache: boolean = false): Usage {
  const rates = { ...target.prices?.(promptTokens(usage)) };
  // The catalogue has the price of the short cache only.
  const { longWritePrice } = target.traits.cache;
  if (isLongCache && longWritePrice && !target.entry?.cost) rates.cacheWrite = longWritePrice * (rates.input ?? 0);
  const { cost } = noUsage();
  for (const kind of KINDS) {
    cost[kind] = (usage[kind] * (rates[kind] ?? 0)) / 1e6;
    cost.total += cost[kind];
  }
  return { ...usage, cost };
}

/** The same, or at what the provider says that it charged. */
export function priced(tokens: Usage, raw: RawUsage, target: Target, isLongCache: boolean): Usage {
  const usage = withCost(tokens, target, isLongCache);
  if (target.provider.isOpenRouter) applyReportedCost(usage, raw);
  return usage;
}

export function toUsage(reported: LanguageModelV3Usage | undefined, target: Target, isLongCache: boolean): Usage {
  if (!reported) return noUsage();
  const { inputTokens, outputTokens } = reported;
  const raw: RawUsage = reported.raw ?? {};
  const prompt = inputTokens.total ?? 0;
  const output = outputTokens.total ?? 0;
  const cacheRead = inputTokens.cacheRead || Number(raw.prompt_cache_hit_tokens) || 0;
  const cacheWrite = inputTokens.cacheWrite ?? (Number(raw.prompt_tokens_details?.cache_write_tokens) || 0);
  const input = Math.max(0, prompt - cacheRead - cacheWrite);
  const totalTokens = input + cacheRead + cacheWrite + output;
  const usage = priced({ ...noUsage(), input, output, cacheRead, cacheWrite, totalTokens }, raw, target, isLongCache);
  return addsUpCalls(raw) ? { ...usage, isCostOnly: true } : usage;
}

/** The bill of two attempts. */
export function addUsage(earlier: Usage | undefined, later: Usage): Usage {
  const sum = structuredClone(later);
  if (!earlier) return sum;
  for (const kind of [...KINDS, 'totalTokens'] as const) sum[kind] += earlier[kind];
  for (const kind of [...KINDS, 'total'] as const) sum.cost[kind] += earlier.cost[kind];
  return sum;
}
