// The words in which providers report failures. Each pattern names who writes them, and has a sample in the tests.
import type { Blame } from '@threadkeep/sdk';

/** What an error's words say of its kind. They are matched in lower case, with spaces for underscores and no links. */
export const KIND_PATTERNS = {
  refused: [
    /content.?(filter|polic|moderation|management polic|exists risk)|invalid prompt"|responsibleaipolicy/, // Azure, OpenAI, DeepSeek
    /\bflagged (as|for|by)\b|requires moderation|moderation blocked|(usage|safety|cyber) (polic|system|filter)/, // OpenAI, OpenRouter
    /(prohibited|inappropriate|unsafe|sensitive) content|data.?inspection.?failed|敏感内容|不安全/, // Gemini, Alibaba, Z.ai
  ],
  noMoney: [
    /insufficient (quota|funds|balance|credits?)|credit balance|more credits|spending limit/, // OpenAI, Anthropic, OpenRouter
    /余额|欠费|充值/, // Z.ai
  ],
  rateLimit: [
    /rate.?limit|throttl|too many requests|速率|频率|限流/, // OpenAI, Anthropic, Bedrock, Z.ai
    /\b(tokens|requests) per (sec|min|hour|day|week|month)|\b[rt]p[md]\b/, // OpenAI, Groq
    /(resource|limit)( has been)? exhausted|quota exceeded|(daily|weekly|monthly|usage) (\w+ )?limit/, // Gemini
  ],
  /** Weaker than `rateLimit`, whose messages often point to the billing page. */
  billing: [
    /\bbilling\b|payment required/, // OpenAI
  ],
  busy: [
    /overloaded|high demand|\bbusy\b|(at|over) capacity|timed out|deadline exceeded|访问量过大|繁忙/, // Anthropic, Gemini, Z.ai
  ],
  badKey: [
    /(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|expired)|authentication error/, // OpenAI, Anthropic, Gemini
  ],
  /** One field is too large or has expired, so no shorter history would help. */
  oneField: [
    /\b(image|string|file|audio)s?\b[^.]{0,30}(exceed|too (long|large|big))/, // Anthropic, OpenAI
    /permission to access the file/, // Gemini, with status 403 for an upload that has expired
  ],
  overflow: [
    /\b(context|prompt|input|request|payload|conversation|max(imum)? length)\b[^.;"]{0,50}(exceed|too (long|large|big)|longer than)/, // Anthropic, Gemini, Bedrock
    /(exceed|greater than|larger than|too (long|large))[^.;"]{0,50}\b(context|token limit)\b/, // llama.cpp, LM Studio, Mistral
    /max(imum)? (context|prompt|input) (length|size|window)|reduce the length of the (messages|prompt|input)/, // OpenAI, vLLM, xAI, Groq
    /too many (input |prompt )?tokens|token limit exceeded/, // Cohere
    /超长|(上下文|输入).{0,12}(过长|超[过出])/, // Z.ai
  ],
};

/** The numbers in an overflow, each in a pattern's first group. They are matched in lower case, without separators. */
export const SIZE_PATTERNS = {
  window: [
    /(?:context (?:length|size|window)|max(?:imum)? (?:prompt |input |model )?length|max_(?:prompt|input)_tokens|tokens allowed|n_ctx|token limit)(?: is| of| only)*[\s:("\\]*(\d+)(?! ?\+|\d)/, // OpenAI, vLLM, llama.cpp, Gemini
    /limit of (\d+) tokens/, // OpenAI
    /(\d+) maximum\b/, // Anthropic
  ],
  limit: [
    /\+ \d+ > (\d+)/, // Anthropic
  ],
  prompt: [
    /(\d+) (?:in the messages|input tokens|tokens >|\+ \d+ >)/, // OpenAI, vLLM, Anthropic
    /(?:prompt contains|input token count|input length) \(?(\d+)/, // Mistral, Gemini
    /n_prompt_tokens[\s:"\\]*(\d+)/, // llama.cpp
  ],
};

/** What a rate limit says of the wait. They are matched in lower case. */
export const WAIT_PATTERNS = {
  allowance: [/limit (\d+), requested (\d+)/], // Groq, OpenAI
  longPeriod: [/per day|daily|weekly|monthly/], // Groq, OpenRouter
  seconds: [/retry(?: in |delay":\s*")([\d.]+)s/], // Gemini
};

/** What an error's message finds fault with. They are matched in lower case. */
export const BLAME_PATTERNS: Record<Blame, RegExp[]> = {
  bytes: [
    /\bhttp 413\b|request exceeds the maximum (allowed number of bytes|size)|entity too large|payload size exceeds/, // Anthropic, nginx, Gemini
  ],
  history: [
    /\b(messages?|contents?|roles?|images?|turns?|conversation|function.?(call|response)s?|tool.?(use|call|result)s?)\b/, // Anthropic, OpenAI, Gemini, Mistral
    /surrogate|\bitem (with id|'\w+')/, // Anthropic, OpenAI
  ],
  thinking: [
    /signature|`(redacted_)?thinking`|bound to a different conversation/, // Anthropic
  ],
  image: [
    /\bimages?\b|image_url|too much media/, // Anthropic, OpenAI, Gemini
  ],
  file: [
    /\b(files?|pdfs?|documents?)\b|file_(id|data|url)/, // Anthropic, OpenAI, Gemini
  ],
  link: [
    /(unable to|failed to|cannot|could not|error while|timeout while) (download|fetch)|invalid.image.url/, // Anthropic, OpenAI, Gemini
  ],
  'encrypted reasoning': [
    /encrypted.content|required following item|thought.signature/, // OpenAI, Gemini
  ],
  'missing reasoning': [
    /^(?=.*reasoning_content).*(missing|passed back|required)/s, // DeepSeek, Kimi
  ],
  vision: [
    /(not|n't|no endpoints found that) support \W?(images?(?![/\w]| (format|type|size|of|with|larger))|image_url|vision|multi.?modal)/, // OpenRouter, LM Studio
    /\b(images|image.(inputs?|url|content)|vision|multi.?modal)( \w+)?\W* (is|are) (not (supported|enabled)|only supported|unsupported)/, // OpenAI, llama.cpp
    /not a (multi.?modal|vision) model|required for image input|unknown variant .image_url|at most 0 image|mmproj/, // vLLM, Ollama, DeepSeek
    /content\W* must be a string/, // Groq
  ],
  tools: [
    /(not|n't|no endpoints found that) support (the )?(tools|tool.(use|call|choice)|function.?call|functions)/, // Ollama, OpenRouter
    /\b(tools|tool.(use|calling|calls|choice)|function.?calling)\W*( param\w*)?( is| are)?( currently)? (not (supported|enabled|available)|unsupported|disabled)/, // Gemini, Groq
    /(unsupported|unknown|unrecognized) (param\w*|field|request argument\w*( supplied)?)\W+(tools|tool_choice)\b/, // OpenAI, Azure
    /--jinja|--enable-auto-tool-choice|--tool-call-parser/, // llama.cpp, vLLM
  ],
  'chat completions': [
    /v1\/responses|responses api/, // OpenAI
  ],
  'shared window': [
    /context size has been exceeded/, // llama.cpp
  ],
  // Not the thinking in the history, of which the same words are used.
  'thinking level': [
    /^(?!.*(signature|\bblocks?\b|reasoning.(content|details)|encrypted|\bitem\b|messages[.[])).*(reasoning|effort|\bthink)/s, // OpenAI, Anthropic, Ollama
  ],
  'thinking off': [
    /mandatory|cannot be disabled|only works in/, // OpenRouter, Gemini
  ],
  reasoning_effort: [/reasoning.effort/], // OpenAI
  reasoning_content: [/reasoning_content/], // Groq
  max_tokens: [/^(?=.*(unsupported|not supported)).*\bmax_tokens\b.*\bmax_completion_tokens\b/s], // OpenAI
  stream_options: [/stream_options|include_usage/], // Mistral
  chat_template_kwargs: [/chat_template_kwargs/], // Groq
  prompt_cache_key: [/prompt_cache/], // Azure
  prompt_cache_retention: [/cache.retention|\bttl\b/], // OpenAI, Bedrock
  temperature: [/temperature/], // OpenAI
  top_p: [/\btop.?p\b/], // Anthropic
  top_k: [/\btop.?k\b/], // OpenAI
  frequency_penalty: [/frequency.?penalty|penalty is not/], // Gemini
  presence_penalty: [/presence.?penalty|penalty is not/], // Gemini
  seed: [/\bseed\b/], // Mistral
  stop: [/\bstop(.?sequences)?\b/], // xAI
};
