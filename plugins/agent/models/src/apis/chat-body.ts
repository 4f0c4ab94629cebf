// The body of a chat completion, in the dialect of each server.
import { CLAUDE_MAX_TOKENS, claudeBudget, effortName } from '../levels.js';
import type { Plan } from '../plan.js';
import type { Target } from '../target.js';
import { cacheFields } from './openai-cache.js';

interface ChatMessage {
  role: string;
  content: string | Record<string, unknown>[] | null;
  cache_control?: unknown;
  reasoning_content?: string;
}

/** Whether nothing tells how this server turns thinking off. */
export function isUnknownDialect({ provider, traits }: Target): boolean {
  return !provider.selfHosted && !provider.isOpenRouter && !traits.thinkingLevels;
}

function openRouterThinking({ level, cap, steadyCap }: Plan, { traits }: Target): object {
  if (!level) return {};
  if (level === 'off' || !traits.takesThinkingBudget) {
    return { reasoning: { effort: effortName(level) } };
  }
  // OpenRouter would turn an effort into a share of the cap, and another cap would then miss the cache.
  const budget = claudeBudget(level, steadyCap, cap);
  return budget ? { reasoning: { max_tokens: budget }, max_tokens: cap ?? CLAUDE_MAX_TOKENS } : {};
}

function thinkingFields(plan: Plan, target: Target): object {
  const { provider, traits } = target;
  if (provider.isOpenRouter) return openRouterThinking(plan, target);
  // llama.cpp and vLLM leave the choice to the model's chat template.
  const asksTemplate =
    !provider.isOllama &&
    provider.id !== 'mistral' &&
    !traits.thinkingLevels &&
    !plan.refused.has('chat_template_kwargs');
  return {
    reasoning_effort: plan.level && effortName(plan.level),
    ...(plan.wantsNoThinking && asksTemplate && { chat_template_kwargs: { enable_thinking: false } }),
  };
}

/** A mark belongs on a part. Unmarked messages take the same form, so that only the marks move between requests. */
function withMarkOnPart({ cache_control: mark, ...message }: ChatMessage): ChatMessage {
  if (!message.content) return message;
  const parts = typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : message.content;
  return { ...message, content: mark ? parts.with(-1, { ...parts.at(-1), cache_control: mark }) : parts };
}

function messagesFor(given: ChatMessage[], { refused }: Plan, target: Target): ChatMessage[] {
  const messages = target.traits.cache.kind === 'marks' ? given.map(withMarkOnPart) : given;
  if (refused.has('reasoning_content'))
    return messages.map((message) => ({ ...message, reasoning_content: undefined }));
  if (target.traits.passesBack !== 'reasoning_content' && !refused.has('answers without reasoning_content'))
    return messages;
  // The field is demanded of other models' answers too, and some servers take an empty one for a missing one.
  return messages.map((message) =>
    message.role === 'assistant' ? { ...message, reasoning_content: message.reasoning_content ?? ' ' } : message,
  );
}

export function chatBody(generated: Record<string, unknown>, plan: Plan, target: Target): Record<string, unknown> {
  const { max_tokens: cap, messages, ...body } = generated;
  const { provider, compat } = target;
  const usualField = compat.maxTokensField ?? (provider.isOpenAi ? 'max_completion_tokens' : 'max_tokens');
  return {
    ...body,
    messages: messagesFor(messages as ChatMessage[], plan, target),
    [plan.refused.has('max_tokens') ? 'max_completion_tokens' : usualField]: cap,
    top_k: provider.isOpenAi ? undefined : plan.sampling.topK,
    ...thinkingFields(plan, target),
    ...cacheFields(plan, target),
    ...(provider.isOpenRouter && {
      // Left on, OpenRouter drops the middle of a long conversation without a word.
      plugins: [{ id: 'context-compression', enabled: false }],
    }),
  };
}
