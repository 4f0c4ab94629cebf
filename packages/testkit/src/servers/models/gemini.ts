import { cachedBlock } from './cache.js';
import { type EventWriter, event, type Format, wireMessage } from './format.js';
import { type Content, checkGemini, type GenerateBody, type Part, signCall } from './gemini-rules.js';
import type { WireMessage, WireRequest } from './types.js';

const ENDPOINT = /^\/v1beta\/models\/([^:]+):streamGenerateContent\?alt=sse$/;
const FINISH_REASONS: Record<string, string> = { stop: 'STOP', toolUse: 'STOP', length: 'MAX_TOKENS' };
const STATUSES: Record<number, string> = { 404: 'NOT_FOUND', 500: 'INTERNAL' };

function contentOf(parts: Part[] = []): Pick<WireMessage, 'text' | 'images'> {
  const text = parts.flatMap((part) => (part.thought ? [] : (part.text ?? []))).join('\n');
  return { text, images: parts.filter((part) => part.inlineData).length };
}

function readContent({ role, parts }: Content): WireMessage[] {
  const results = parts
    .flatMap((part) => part.functionResponse ?? [])
    .map(({ id, response, parts: media }) => {
      const text = typeof response?.content === 'string' ? response.content : JSON.stringify(response);
      return wireMessage('tool', { ...contentOf(media), toolCallId: id, text });
    });
  if (results.length > 0 && results.length === parts.length) return results;
  const toolCalls = parts
    .flatMap((part) => part.functionCall ?? [])
    .map(({ id = '', name, args }) => ({ id, name, arguments: args }));
  return [...results, wireMessage(role === 'model' ? 'assistant' : 'user', { ...contentOf(parts), toolCalls })];
}

function errorBody(code: number, message: string): unknown {
  return { error: { code, message, status: STATUSES[code] ?? 'INVALID_ARGUMENT' } };
}

function writer({ model }: WireRequest): EventWriter {
  const chunk = (parts: Part[], finishReason?: string, usageMetadata?: object): string =>
    event({
      candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
      usageMetadata,
      modelVersion: model,
    });
  return {
    start: (thinking) => (thinking ? [chunk([{ text: thinking, thought: true }])] : []),
    text: (text) => [chunk([{ text }])],
    error: (message) => [event(errorBody(500, message))],
    end({ toolCalls, stopReason, usage }) {
      const calls = toolCalls.map(({ id, name, arguments: json }, index) => ({
        functionCall: { id, name, args: JSON.parse(json) },
        thoughtSignature: index === 0 ? signCall(name) : undefined,
      }));
      const prompt = usage ? usage.input + usage.cacheRead + usage.cacheWrite : 0;
      const counts = usage && {
        promptTokenCount: prompt,
        cachedContentTokenCount: usage.cacheRead,
        candidatesTokenCount: usage.output,
        totalTokenCount: prompt + usage.output,
      };
      const [, blockReason] = /^blocked:(.+)/.exec(stopReason) ?? [];
      if (blockReason) return [event({ promptFeedback: { blockReason }, usageMetadata: counts })];
      return [
        chunk(
          calls.length > 0 ? calls : [{ text: '' }],
          FINISH_REASONS[stopReason] ?? (stopReason || undefined),
          counts,
        ),
      ];
    },
  };
}

/** Gemini's `streamGenerateContent`, under the rules of Gemini 3 whatever the model is called. */
export function geminiFormat(): Format {
  return {
    basePath: '/v1beta',
    endpoint: ENDPOINT,
    keyIn: (headers) => headers['x-goog-api-key'],
    wrongKey: { status: 400, message: 'API key not valid. Please pass a valid API key.' },
    errorBody,
    callId: (serial) => `fc_${serial}`,
    read(json, path) {
      const body = json as GenerateBody;
      return {
        model: ENDPOINT.exec(path)?.[1] ?? '',
        system: contentOf(body.systemInstruction?.parts).text,
        messages: body.contents.flatMap(readContent),
        tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
        maxTokens: body.generationConfig?.maxOutputTokens,
      };
    },
    check: ({ body, model }) => checkGemini(body as unknown as GenerateBody, model),
    cacheView({ body, model }) {
      const { tools, systemInstruction, contents } = body as unknown as GenerateBody;
      return { scope: model, blocks: [{ tools, systemInstruction }, ...contents].map((block) => cachedBlock(block)) };
    },
    overflow: ({ promptTokens }, window) =>
      `The input token count (${promptTokens}) exceeds the maximum number of tokens allowed (${window}).`,
    writer,
  };
}
