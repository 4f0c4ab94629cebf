import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { toolCalls } from '@threadkeep/transcript';
import { versioned } from '../providers.js';
import type { Target } from '../target.js';
import { type Adapter, type Block, connection, type Effort, isFromModel, THINKING_BUDGETS } from './adapter.js';

/** Gemini 3 accepts this in place of the signature of a call that another model made. */
const NO_SIGNATURE = 'skip_thought_signature_validator';

function signatureOf(block: Block): string | undefined {
  if (block.type === 'text') return block.textSignature;
  return block.type === 'thinking' ? block.thinkingSignature : block.thoughtSignature;
}

export function createAdapter(target: Target): Adapter {
  const baseURL = versioned(target.provider.baseUrl, 'v1beta');
  const isBeforeGemini3 = /gemini-[12]\b/.test(target.id);
  // Low and high are the levels that every Gemini 3 model has.
  const thinking = (effort: Effort): Record<string, string | number> =>
    isBeforeGemini3
      ? { thinkingBudget: THINKING_BUDGETS[effort] }
      : { thinkingLevel: effort === 'minimal' || effort === 'low' ? 'low' : 'high' };
  return {
    model: createGoogleGenerativeAI({ ...connection(target), baseURL }).chat(target.id),
    imagesInResults: true,
    settings: (effort, cap) => ({
      maxOutputTokens: cap,
      providerOptions: effort && { google: { thinkingConfig: { includeThoughts: true, ...thinking(effort) } } },
    }),
    sign(block, { thoughtSignature }) {
      if (typeof thoughtSignature !== 'string') return;
      if (block.type === 'text') block.textSignature = thoughtSignature;
      else if (block.type === 'thinking') block.thinkingSignature = thoughtSignature;
      else block.thoughtSignature = thoughtSignature;
    },
    replay(block, message) {
      const own = isFromModel(message, target) ? signatureOf(block) : undefined;
      if (own) return { google: { thoughtSignature: own } };
      const needsOne = !isBeforeGemini3 && block.type === 'toolCall' && block === toolCalls(message)[0];
      return needsOne ? { google: { thoughtSignature: NO_SIGNATURE } } : undefined;
    },
  };
}
