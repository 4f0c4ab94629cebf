import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { toolCalls } from '@threadkeep/transcript';
import { isBeforeGemini3, NO_SIGNATURE } from '../families.js';
import { fieldsOf } from '../json.js';
import { type Level, LEVELS, THINKING_BUDGETS } from '../levels.js';
import { versioned } from '../providers.js';
import type { Target } from '../target.js';
import { type Adapter, type Block, connection, isFromModel } from './adapter.js';

function levelsOf(id: string): readonly Level[] {
  if (/gemini-(1|2\.0)|gemma-[1-3]/.test(id)) return [];
  // Only the Flash models of 2.5 can stop thinking altogether.
  if (isBeforeGemini3(id)) return id.includes('pro') ? LEVELS.slice(1) : LEVELS;
  if (id.includes('flash')) return ['minimal', 'low', 'medium', 'high'];
  return /gemini-3\.\d/.test(id) ? ['low', 'medium', 'high'] : ['low', 'high'];
}

function signatureOf(block: Block): string | undefined {
  if (block.type === 'text') return block.textSignature;
  return block.type === 'thinking' ? block.thinkingSignature : block.thoughtSignature;
}

export function createAdapter(target: Target): Adapter {
  const baseURL = versioned(target.provider.baseUrl, 'v1beta');
  const takesBudget = isBeforeGemini3(target.id);
  const thinkingConfig = (level: Level): Record<string, string | number | boolean> => ({
    includeThoughts: level !== 'off',
    ...(takesBudget ? { thinkingBudget: THINKING_BUDGETS[level] } : { thinkingLevel: level }),
  });
  return {
    imagesInResults: true,
    levels: levelsOf(target.id),
    prepare: ({ level }, send) => ({
      model: createGoogleGenerativeAI({ ...connection(target, send), baseURL }).chat(target.id),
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
      else block.thoughtSignature = thoughtSignature;
    },
    replay(block, message) {
      const own = isFromModel(message, target) ? signatureOf(block) : undefined;
      if (own) return { google: { thoughtSignature: own } };
      const needsOne = !takesBudget && block.type === 'toolCall' && block === toolCalls(message)[0];
      return needsOne ? { google: { thoughtSignature: NO_SIGNATURE } } : undefined;
    },
  };
}
