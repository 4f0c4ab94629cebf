import { createAnthropic } from '@ai-sdk/anthropic';
import type { JSONObject } from '@ai-sdk/provider';
import { CLAUDE_MAX_TOKENS, claudeBudget, claudeVersion } from '../families.js';
import { type Level, LEVELS } from '../levels.js';
import type { Plan } from '../plan.js';
import { versioned } from '../providers.js';
import type { Target } from '../target.js';
import { type Adapter, cacheControl, connection, isFromProvider } from './adapter.js';

/** From this version, thinking takes an effort in place of a budget. */
const ADAPTIVE_VERSION = 4.6;
const ALWAYS_THINKS = /claude-(fable|mythos|opus-5[-.]5)/;

function levelsOf(id: string): readonly Level[] {
  const version = claudeVersion(id);
  if (version < ADAPTIVE_VERSION) return LEVELS;
  const efforts: Level[] =
    version === ADAPTIVE_VERSION ? ['low', 'medium', 'high'] : ['low', 'medium', 'high', 'xhigh'];
  return ALWAYS_THINKS.test(id) ? efforts : ['off', ...efforts];
}

function thinkingFor({ level, cap, steadyCap }: Plan, id: string): { options: JSONObject; budgetTokens?: number } {
  if (!level) return { options: {} };
  const version = claudeVersion(id);
  if (level === 'off') {
    // Claude thinks unasked only from version 5. Before it, the request stays the same as one with no level.
    return { options: id.includes('claude') && version < 5 ? {} : { thinking: { type: 'disabled' } } };
  }
  if (version >= ADAPTIVE_VERSION) return { options: { thinking: { type: 'adaptive' }, effort: level } };
  const budgetTokens = claudeBudget(level, steadyCap, cap);
  return { options: budgetTokens ? { thinking: { type: 'enabled', budgetTokens } } : {}, budgetTokens };
}

export function createAdapter(target: Target): Adapter {
  const baseURL = versioned(target.provider.baseUrl, 'v1');
  return {
    defaultMaxTokens: CLAUDE_MAX_TOKENS,
    imagesInResults: true,
    levels: levelsOf(target.id),
    guessesThinkingOff: !target.id.includes('claude'),
    cacheMark: (plan) => ({ anthropic: { cacheControl: cacheControl(plan) } }),
    prepare(plan, send) {
      const { options, budgetTokens = 0 } = thinkingFor(plan, target.id);
      return {
        model: createAnthropic({ ...connection(target, send), baseURL }).messages(target.id),
        options: {
          // The SDK adds the budget to the cap.
          maxOutputTokens: (plan.cap ?? CLAUDE_MAX_TOKENS) - budgetTokens,
          // Arguments are only used whole, and the API checks them unless they are streamed eagerly.
          providerOptions: { anthropic: { toolStreaming: false, ...options } },
        },
      };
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
