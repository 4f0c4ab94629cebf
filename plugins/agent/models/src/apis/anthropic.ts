import { createAnthropic } from '@ai-sdk/anthropic';
import type { JSONObject, LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelConnection } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import type { SentSettings } from '../call/answer-settings.js';
import { CLAUDE_MAX_TOKENS, claudeBudget, LEVELS } from '../call/limits.js';
import type { Plan } from '../call/plan.js';
import { versioned } from '../config/providers.js';
import type { Target } from '../config/target.js';
import { type Adapter, cacheControl, connection, isFromProvider } from './adapter.js';

function thinkingFor(
  { level, cap, steadyCap }: Plan,
  { traits }: Target,
): { options: JSONObject; budgetTokens?: number } {
  if (!level) return { options: {} };
  // For a model that thinks only when asked, the request stays the same as one with no level.
  if (level === 'off') return { options: traits.thinksUnasked === false ? {} : { thinking: { type: 'disabled' } } };
  if (!traits.takesThinkingBudget) return { options: { thinking: { type: 'adaptive' }, effort: level } };
  const budgetTokens = claudeBudget(level, steadyCap, cap);
  return { options: budgetTokens ? { thinking: { type: 'enabled', budgetTokens } } : {}, budgetTokens };
}

function sentSettings(body: Record<string, unknown>, { settings }: Plan): SentSettings {
  const { type, disable_parallel_tool_use: isOneAtATime } = fieldsOf(body.tool_choice);
  const hasFormat = settings.responseFormat?.schema && (fieldsOf(body.output_config).format ?? body.output_format);
  // Without a format, the SDK has the model answer through a tool of its own, and forces some tool.
  const answersByTool = settings.responseFormat && !hasFormat;
  return {
    temperature: body.temperature,
    topP: body.top_p,
    topK: body.top_k,
    stop: body.stop_sequences,
    toolChoice: answersByTool ? settings.toolChoice === 'none' : type && type !== 'auto',
    parallelToolCalls: isOneAtATime,
    responseFormat: answersByTool ? type === 'any' : hasFormat,
  };
}

export const createModel = (id: string, settings: ModelConnection): LanguageModelV3 =>
  createAnthropic({ ...settings, baseURL: versioned(settings.baseURL, 'v1') }).messages(id);

export function createAdapter(target: Target): Adapter {
  return {
    defaultMaxTokens: CLAUDE_MAX_TOKENS,
    imagesInResults: true,
    levels: target.traits.thinkingLevels ?? LEVELS,
    guessesThinkingOff: target.traits.thinksUnasked === undefined,
    cacheMark: (plan) => ({ anthropic: { cacheControl: cacheControl(plan) } }),
    prepare(plan, send) {
      const { options, budgetTokens = 0 } = thinkingFor(plan, target);
      const { responseFormat, parallelToolCalls } = plan.settings;
      if (parallelToolCalls === false) options.disableParallelToolUse = true;
      // The API's own format takes no object with open keys, but a tool's input does.
      const wantsAnyObject = responseFormat && !responseFormat.schema;
      if (wantsAnyObject) options.structuredOutputMode = 'jsonTool';
      return {
        model: createModel(target.id, connection(target, send)),
        options: {
          ...(wantsAnyObject && { responseFormat: { type: 'json', schema: { type: 'object' } } }),
          // The SDK adds the budget to the cap.
          maxOutputTokens: (plan.cap ?? CLAUDE_MAX_TOKENS) - budgetTokens,
          // Arguments are only used whole, and the API checks them unless they are streamed eagerly.
          providerOptions: { anthropic: { toolStreaming: false, ...options } },
        },
      };
    },
    sentSettings,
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
