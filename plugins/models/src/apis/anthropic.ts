import { createAnthropic } from '@ai-sdk/anthropic';
import { versioned } from '../providers.js';
import type { Target } from '../target.js';
import { type Adapter, connection, isFromProvider, THINKING_BUDGETS } from './adapter.js';

const DEFAULT_MAX_TOKENS = 16_384;
/** From Claude 4.6, thinking takes an effort in place of a budget. */
const ADAPTIVE_MODEL = /claude-[a-z]+-(4[-.][6-9]|[5-9])(?!\d)/;
const ADAPTIVE_EFFORTS = { minimal: 'low', low: 'low', medium: 'medium', high: 'high', xhigh: 'high' };

export function createAdapter(target: Target): Adapter {
  const baseURL = versioned(target.provider.baseUrl, 'v1');
  return {
    model: createAnthropic({ ...connection(target), baseURL }).messages(target.id),
    defaultMaxTokens: DEFAULT_MAX_TOKENS,
    imagesInResults: true,
    cacheMark: { anthropic: { cacheControl: { type: 'ephemeral' } } },
    settings(effort, cap = DEFAULT_MAX_TOKENS) {
      const call = (maxOutputTokens: number, thinking: object = {}): ReturnType<Adapter['settings']> => ({
        maxOutputTokens,
        // Arguments are only used whole, and the API checks them unless they are streamed eagerly.
        providerOptions: { anthropic: { toolStreaming: false, ...thinking } },
      });
      if (!effort) return call(cap);
      if (ADAPTIVE_MODEL.test(target.id)) {
        return call(cap, { thinking: { type: 'adaptive' }, effort: ADAPTIVE_EFFORTS[effort] });
      }
      const budgetTokens = Math.min(THINKING_BUDGETS[effort], Math.floor(cap / 2));
      if (budgetTokens < THINKING_BUDGETS.minimal) return call(cap);
      // The SDK adds the budget to the cap.
      return call(cap - budgetTokens, { thinking: { type: 'enabled', budgetTokens } });
    },
    sign(block, { signature, redactedData }) {
      if (block.type !== 'thinking') return;
      if (typeof signature === 'string') block.thinkingSignature = (block.thinkingSignature ?? '') + signature;
      if (typeof redactedData === 'string') Object.assign(block, { thinkingSignature: redactedData, redacted: true });
    },
    replay(block, message) {
      if (block.type !== 'thinking' || !block.thinkingSignature || !isFromProvider(message, target)) return undefined;
      return { anthropic: { [block.redacted ? 'redactedData' : 'signature']: block.thinkingSignature } };
    },
  };
}
