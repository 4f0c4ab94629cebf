import type { NativeAnswer } from '@threadkeep/sdk';
import { stringOf } from '@threadkeep/util';
import { langChainFormat, type LangChainMessage, plainMessage } from './format.js';

/** A chat model's response. */
export interface LangChainAnswer extends LangChainMessage {
  usage_metadata?: {
    /** With the cached ones. */
    input_tokens: number;
    output_tokens: number;
    input_token_details?: { cache_read?: number; cache_creation?: number };
  };
}

/** LangChain passes on each provider's own word for why a response ended. */
const CUT_SHORT = /length|max_tokens|incomplete|content_filter|refusal|safety|recitation|context_window/i;

function isCutShort({ response_metadata: metadata, additional_kwargs: kwargs }: LangChainAnswer): boolean {
  const said = { ...kwargs, ...metadata };
  const reasons = [said.finish_reason, said.stop_reason, said.finishReason, said.stopReason, said.status];
  return reasons.some((reason) => CUT_SHORT.test(stringOf(reason)));
}

/** A provider that runs a tool of its own calls its model again, and adds up the usage. */
function tookSeveralCalls(answer: LangChainAnswer): boolean {
  const message = langChainFormat.read([answer])[0]?.message;
  const hasProviderTool = message?.role === 'assistant' && message.content.some(({ type }) => type === 'providerTool');
  return hasProviderTool || answer.additional_kwargs?.tool_outputs !== undefined;
}

export function answerOf(answer: LangChainAnswer): NativeAnswer<LangChainMessage> {
  const { input_tokens: prompt = 0, output_tokens: output = 0, input_token_details } = answer.usage_metadata ?? {};
  const cacheRead = input_token_details?.cache_read ?? 0;
  const cacheWrite = input_token_details?.cache_creation ?? 0;
  const input = Math.max(0, prompt - cacheRead - cacheWrite);
  const usage = { input, output, cacheRead, cacheWrite, totalTokens: prompt + output };
  return {
    messages: [plainMessage(answer)],
    usage: tookSeveralCalls(answer) ? { ...usage, isCostOnly: true } : usage,
    stopReason: isCutShort(answer) ? 'length' : undefined,
  };
}
