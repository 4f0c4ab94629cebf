// An app's messages for the AI SDK, in the shape in which the SDK hands them to a model, which `promptFormat` reads.
import { inlineImage } from '@threadkeep/formats';
import { type Part, promptFormat, type PromptMessage } from '@threadkeep/formats/ai-sdk';
import { blocksIn } from '@threadkeep/formats/wire';
import type { RecordedMessage } from '@threadkeep/sdk';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { readWithOrigins, timeOf, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

/** Parts that the app shows and the model is not sent. */
const FOR_THE_APP = /^(step-start|source(-.+)?|data-.+|tool-approval-.+)$/;

function filePart({ type, image, data, url, mediaType, mimeType, filename }: JsonObject): Part {
  const source = stringOf(image ?? data ?? url);
  const inline = inlineImage(source);
  if (inline) return { type: 'file', data: inline.data, mediaType: inline.mimeType };
  const named = stringOf(mediaType ?? mimeType) || (type === 'image' ? 'image/jpeg' : '');
  const isData = source.startsWith('data:') || (source && url === undefined && !URL.canParse(source));
  return { type: 'file', filename: stringOf(filename), mediaType: named, [isData ? 'data' : 'url']: source };
}

/** Whether an output is in the SDK's wrapping. A tool's own value may have a `type` too. */
function isWrapped({ type, value }: JsonObject): boolean {
  if (type === 'content') return Array.isArray(value);
  return type === 'execution-denied' || (/^(error-)?(text|json)$/.test(stringOf(type)) && value !== undefined);
}

/** Version 4 of the SDK has `args` and `result` where later ones have `input` and `output`. */
function promptParts(part: JsonObject, unread: Unread, place: string): Part[] {
  const type = stringOf(part.type);
  if (type === 'text' || type === 'reasoning') return [{ type, text: stringOf(part.text ?? part.reasoning) }];
  if (type === 'file' || type === 'image') return [filePart(part)];
  if (type === 'tool-call') return [{ ...part, type, input: part.input ?? part.args ?? {} }];
  if (type === 'tool-result') {
    const { output, result, isError } = part;
    const wrapped = { type: isError ? 'error-json' : 'json', value: output ?? result ?? '' };
    return [{ ...part, type, output: isWrapped(fieldsOf(output)) ? (output as Part['output']) : wrapped }];
  }
  if (!FOR_THE_APP.test(type)) unread.noteBlock(part, place);
  return [];
}

/** A `ModelMessage`, as the only message of a list. */
export function fromModelMessage(message: WithOrigin, unread: Unread, place: string): WithOrigin[] {
  const content = blocksIn(message).flatMap((part) => promptParts(part, unread, place));
  return content.length > 0 ? [{ role: message.role, content, origin: message.origin }] : [];
}

/** A UI message's part for a tool, in the shape of version 5 and later. Undefined for any other part. */
function toolIn(part: JsonObject): JsonObject | undefined {
  const type = stringOf(part.type);
  if (type === 'dynamic-tool') return part;
  if (!part.toolInvocation) return type.startsWith('tool-') ? { ...part, toolName: type.slice(5) } : undefined;
  const { state, args, result, ...call } = fieldsOf(part.toolInvocation);
  return { ...call, input: args, output: result, state: state === 'result' ? 'output-available' : state };
}

/** Undefined while the tool has not finished. */
function outputOf({ state, output, errorText, content }: JsonObject): Part['output'] {
  if (state === 'output-error') return { type: 'error-text', value: stringOf(errorText) };
  if (state === 'output-denied') return { type: 'execution-denied' };
  if (state !== 'output-available') return undefined;
  return content ? { type: 'content', value: content } : { type: 'json', value: output ?? '' };
}

/** The parts of each response. Where no step is marked, one starts with what is said after a call. */
function stepsIn(parts: JsonObject[]): JsonObject[][] {
  const isMarked = parts.some(({ type }) => type === 'step-start');
  const steps: JsonObject[][] = [];
  for (const part of parts) {
    const step = steps.at(-1);
    const startsStep = isMarked ? part.type === 'step-start' : !toolIn(part) && step?.some(toolIn);
    if (step && !startsStep) step.push(part);
    else steps.push([part]);
  }
  return steps;
}

/** Version 4 may have its text, reasoning and calls in fields, with no part for them. Calls come before the answer. */
function uiPartsOf(message: JsonObject): JsonObject[] {
  const given = objectsIn(message.parts);
  const inParts = new Set(given.map((part) => toolIn(part)?.toolCallId));
  const calls = objectsIn(message.toolInvocations)
    .filter(({ toolCallId }) => !inParts.has(toolCallId))
    .map((toolInvocation) => ({ toolInvocation }));
  if (given.length > 0) return [...calls, ...given];
  const reasoning = message.reasoning ? [{ type: 'reasoning', text: message.reasoning }] : [];
  return [...reasoning, ...calls, ...(message.content ? blocksIn(message) : [])];
}

/**
 * A `UIMessage`, which holds every step of a turn, as a message for each response and result.
 * OpenCode's reader adds to a part its `time`, and to a tool's part the `files` of its result.
 */
export function fromUiMessage(message: WithOrigin, unread: Unread, place: string): WithOrigin[] {
  return stepsIn(uiPartsOf(message)).flatMap((parts, index) => {
    const content: Part[] = [];
    const results: WithOrigin[] = [];
    for (const part of parts) {
      const tool = toolIn(part);
      if (!tool) {
        content.push(...promptParts(part, unread, place));
        continue;
      }
      const call = { toolCallId: stringOf(tool.toolCallId), toolName: stringOf(tool.toolName) };
      const providerExecuted = tool.providerExecuted === true;
      content.push({ type: 'tool-call', ...call, input: tool.input ?? tool.rawInput ?? {}, providerExecuted });
      const files = objectsIn(tool.files).map(filePart);
      const output = outputOf({
        ...tool,
        content: files.length > 0 && [{ type: 'text', text: tool.output }, ...files],
      });
      if (!output) continue;
      const result = { type: 'tool-result', ...call, output };
      if (providerExecuted) content.push(result);
      else results.push({ role: 'tool', content: [result], origin: { timestamp: timeOf(fieldsOf(tool.time).end) } });
    }
    const started = parts.map(({ time }) => timeOf(fieldsOf(time).start)).find(Boolean);
    const origin = index === 0 ? message.origin : { ...message.origin, timestamp: started };
    return content.length > 0 ? [{ role: message.role, content, origin }, ...results] : [];
  });
}

export const readPrompt = (messages: readonly WithOrigin[]): RecordedMessage[] =>
  readWithOrigins(promptFormat('v3'), messages as WithOrigin<PromptMessage>[]);
