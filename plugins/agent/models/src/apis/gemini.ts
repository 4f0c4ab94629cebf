import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelConnection } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import { type Level, LEVELS, THINKING_BUDGETS } from '../call/limits.js';
import { versioned } from '../config/providers.js';
import type { Target } from '../config/target.js';
import { type Adapter, connection, geminiSignature } from './adapter.js';

export const createModel = (id: string, settings: ModelConnection): LanguageModelV3 =>
  createGoogleGenerativeAI({ ...settings, baseURL: versioned(settings.baseURL, 'v1beta') }).chat(id);

export function createAdapter(target: Target): Adapter {
  const takesBudget = target.traits.takesThinkingBudget;
  const thinkingConfig = (level: Level): Record<string, string | number | boolean> => ({
    includeThoughts: level !== 'off',
    ...(takesBudget ? { thinkingBudget: THINKING_BUDGETS[level] } : { thinkingLevel: level }),
  });
  return {
    imagesInResults: true,
    levels: target.traits.thinkingLevels ?? LEVELS,
    prepare: ({ level }, send) => ({
      model: createModel(target.id, connection(target, send)),
      options: { providerOptions: level && { google: { thinkingConfig: thinkingConfig(level) } } },
    }),
    sentSettings({ generationConfig, toolConfig }) {
      const sent = fieldsOf(generationConfig);
      const { mode } = fieldsOf(fieldsOf(toolConfig).functionCallingConfig);
      const toolChoice = mode === 'ANY' || mode === 'NONE';
      return { ...sent, stop: sent.stopSequences, toolChoice, responseFormat: sent.responseMimeType };
    },
    sign(block, { thoughtSignature }) {
      if (typeof thoughtSignature !== 'string') return;
      if (block.type === 'text') block.textSignature = thoughtSignature;
      else if (block.type === 'thinking') block.thinkingSignature = thoughtSignature;
      else if (block.type === 'toolCall') block.thoughtSignature = thoughtSignature;
    },
    replay: (block, message) => geminiSignature(block, message, target),
  };
}
