import { createOpenAI } from '@ai-sdk/openai';
import { parseObject } from '../json.js';
import type { Target } from '../target.js';
import { type Adapter, connection, isFromModel } from './adapter.js';

export function createAdapter(target: Target): Adapter {
  return {
    model: createOpenAI(connection(target)).responses(target.id),
    imagesInResults: true,
    settings: (effort, cap) => ({
      maxOutputTokens: cap,
      providerOptions: {
        // The conversation is ours to keep, so reasoning travels with it, encrypted.
        openai: { store: false, ...(effort && { forceReasoning: true, reasoningEffort: effort }) },
      },
    }),
    sign(block, { itemId, reasoningEncryptedContent: encrypted }) {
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
      if (block.type !== 'thinking' || !isFromModel(message, target)) return undefined;
      const { id, encrypted_content: encrypted } = parseObject(block.thinkingSignature ?? '') ?? {};
      if (typeof id !== 'string' || typeof encrypted !== 'string') return undefined;
      return { openai: { itemId: id, reasoningEncryptedContent: encrypted } };
    },
  };
}
