import { createHash } from 'node:crypto';
import { cachedBlock } from './cache.js';
import { demand, event, type EventWriter, type Format, wireMessage } from './format.js';
import type { WireMessage } from './types.js';

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: unknown;
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response?: { content?: unknown }; parts?: Part[] };
}

interface Content {
  role: 'user' | 'model';
  parts: Part[];
}

interface GenerateBody {
  systemInstruction?: { parts: Part[] };
  contents: Content[];
  tools?: { functionDeclarations?: { name: string }[] }[];
  generationConfig?: { maxOutputTokens?: number; thinkingConfig?: { thinkingBudget?: number; thinkingLevel?: string } };
}

/** Stands in for the signature of a call that another model made. */
const NO_SIGNATURE = 'skip_thought_signature_validator';

/** The thought signature of a call to the named tool. */
export const signCall = (name: string): string => createHash('sha256').update(name).digest('base64');

const callsIn = (content?: Content): Part[] => content?.parts.filter((part) => part.functionCall) ?? [];
const responsesIn = (content?: Content): Part[] => content?.parts.filter((part) => part.functionResponse) ?? [];

function checkPairing(contents: Content[]): void {
  for (const [index, content] of contents.entries()) {
    const calls = callsIn(content);
    demand(
      responsesIn(content).length === 0 || callsIn(contents[index - 1]).length > 0,
      'Please ensure that function response turn comes immediately after a function call turn.',
    );
    if (calls.length === 0) continue;
    demand(
      contents[index - 1]?.role === 'user',
      'Please ensure that function call turn comes immediately after a user turn or after a function response turn.',
    );
    const answered = responsesIn(contents[index + 1]).map((part) => part.functionResponse?.id);
    demand(
      answered.length === calls.length,
      'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.',
    );
    demand(
      calls.every(({ functionCall: call }) => call?.id && answered.includes(call.id)),
      'Please ensure that each function response has the id of its function call.',
    );
  }
}

/** As in Gemini 3: only the current turn is checked, and only the first call of each step. */
function checkSignatures(contents: Content[]): void {
  const turnStart = contents.findLastIndex((content) => content.role === 'user' && responsesIn(content).length === 0);
  for (const content of contents.slice(turnStart + 1)) {
    const { functionCall: call, thoughtSignature } = callsIn(content)[0] ?? {};
    if (!call) continue;
    demand(
      thoughtSignature,
      `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. Additional data, function call \`default_api:${call.name}\`.`,
    );
    demand([signCall(call.name), NO_SIGNATURE].includes(thoughtSignature), 'Corrupted thought signature.');
  }
}

function checkThinking({ generationConfig }: GenerateBody, model: string): void {
  const { thinkingBudget: budget, thinkingLevel: level } = generationConfig?.thinkingConfig ?? {};
  demand(budget === undefined || !level, 'You can only set only one of thinking budget and thinking level.');
  demand(!level || !/gemini-[12]/.test(model), 'Thinking level is not supported for this model.');
  demand(budget !== 0 || !model.includes('pro'), 'Budget 0 is invalid. This model only works in thinking mode.');
  const levels = model.includes('pro') ? ['low', 'medium', 'high'] : ['minimal', 'low', 'medium', 'high'];
  demand(!level || levels.includes(level), `Thinking level ${level?.toUpperCase()} is not supported for this model.`);
}

function checkGemini(body: GenerateBody, model: string): void {
  const { contents } = body;
  checkThinking(body, model);
  demand(contents.length > 0, '* GenerateContentRequest.contents: contents is not specified\n');
  for (const [index, { parts }] of contents.entries()) {
    demand(parts.length > 0, `* GenerateContentRequest.contents[${index}].parts: contents.parts must not be empty.\n`);
    demand(
      parts.every((part) => part.text !== '' || part.thoughtSignature),
      'Unable to submit request because it must have a text parameter.',
    );
  }
  checkPairing(contents);
  checkSignatures(contents);
}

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

function writer(model: string): EventWriter {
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
      const finishReason = FINISH_REASONS[stopReason] ?? (stopReason || undefined);
      return [chunk(calls.length > 0 ? calls : [{ text: '' }], finishReason, counts)];
    },
  };
}

/** Gemini's `streamGenerateContent`, under the rules of Gemini 3 whatever the model is called. */
export function geminiFormat(): Format<GenerateBody> {
  return {
    basePath: '/v1beta',
    endpoint: ENDPOINT,
    keyIn: (headers) => headers['x-goog-api-key'],
    wrongKey: { status: 400, message: 'API key not valid. Please pass a valid API key.' },
    errorBody,
    callId: (serial) => `fc_${serial}`,
    read: (body, path) => ({
      model: ENDPOINT.exec(path)?.[1] ?? '',
      system: contentOf(body.systemInstruction?.parts).text,
      messages: body.contents.flatMap(readContent),
      tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
      maxTokens: body.generationConfig?.maxOutputTokens,
    }),
    check: (body, { model }) => checkGemini(body, model),
    cacheView({ tools, systemInstruction, contents }, { model }) {
      return { scope: model, blocks: [{ tools, systemInstruction }, ...contents].map((block) => cachedBlock(block)) };
    },
    overflow: ({ promptTokens }, window) =>
      `The input token count (${promptTokens}) exceeds the maximum number of tokens allowed (${window}).`,
    writer: (_body, _answer, { model }) => writer(model),
  };
}
