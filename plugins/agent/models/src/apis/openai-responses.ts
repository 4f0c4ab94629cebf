import { createOpenAI } from '@ai-sdk/openai';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelConnection } from '@threadkeep/sdk';
import { fieldsOf, parseObject } from '@threadkeep/util';
import { effortName, LEVELS } from '../call/limits.js';
import type { Target } from '../config/target.js';
import { type Adapter, cacheFields, connection, isFromModel, openAiGuesses, phaseOf } from './adapter.js';

/** The API refuses a lower cap. */
const LEAST_CAP = 16;

export const createModel = (id: string, settings: ModelConnection): LanguageModelV3 =>
  createOpenAI(settings).responses(id);

export function createAdapter(target: Target): Adapter {
  const knownLevels = target.traits.thinkingLevels;
  return {
    imagesInResults: true,
    // Unless told otherwise, the API makes every optional argument of a tool a required one.
    strictTools: false,
    levels: target.compat.supportsReasoningEffort === false ? [] : (knownLevels ?? LEVELS),
    guessesThinkingOff: !knownLevels,
    guesses: (plan) => openAiGuesses(plan, target, !knownLevels),
    cacheMark(plan, at) {
      // The API marks the last message itself. This mark lets the system prompt outlive a compaction.
      const takesMark = target.traits.cache.kind === 'optional' && 'prompt_cache_key' in cacheFields(plan, target);
      return takesMark && at === 'system' ? { openai: { promptCacheBreakpoint: { mode: 'explicit' } } } : undefined;
    },
    prepare(plan, send) {
      const effort = plan.level && effortName(plan.level);
      const { parallelToolCalls, responseFormat } = plan.settings;
      const settings = { parallelToolCalls, strictJsonSchema: responseFormat?.strict ?? false };
      return {
        model: createModel(target.id, connection(target, send)),
        options: {
          maxOutputTokens: plan.cap && Math.max(plan.cap, LEAST_CAP),
          providerOptions: {
            // The conversation is ours to keep, so reasoning travels with it, encrypted.
            openai: { store: false, ...settings, ...(effort && { forceReasoning: true, reasoningEffort: effort }) },
          },
        },
        // The SDK drops an effort that it does not list for a model. The server's refusal would name the nearest one.
        body: { ...cacheFields(plan, target), ...(effort && { reasoning: { effort } }) },
      };
    },
    sentSettings: (body) => ({
      temperature: body.temperature,
      topP: body.top_p,
      toolChoice: body.tool_choice,
      parallelToolCalls: body.parallel_tool_calls === false,
      responseFormat: fieldsOf(body.text).format,
    }),
    sign(block, { itemId, phase, reasoningEncryptedContent: encrypted }) {
      if (block.type === 'text' && phase) block.textSignature = JSON.stringify({ v: 1, id: itemId, phase });
      if (block.type !== 'thinking' || !encrypted) return;
      // pi's signature for this API is the whole reasoning item.
      const summary = block.thinking ? [{ type: 'summary_text', text: block.thinking }] : [];
      block.thinkingSignature = JSON.stringify({
        type: 'reasoning',
        id: itemId,
        summary,
        encrypted_content: encrypted,
      });
    },
    replay(block, message) {
      if (!isFromModel(message, target)) return undefined;
      const phase = phaseOf(block);
      if (phase) return { openai: { phase } };
      if (block.type !== 'thinking') return undefined;
      const { id, encrypted_content: encrypted } = parseObject(block.thinkingSignature ?? '') ?? {};
      if (typeof id !== 'string' || typeof encrypted !== 'string') return undefined;
      return { openai: { itemId: id, reasoningEncryptedContent: encrypted } };
    },
  };
}
