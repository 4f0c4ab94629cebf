// The items of OpenAI's Responses API, as a session reads and writes them.
import {
  type AssistantMessage,
  CUSTOM_MESSAGES,
  type HistoryItem,
  type ImageContent,
  type MessageFormat,
  type ModelMessage,
  type TextContent,
  type ToolCall,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { blocksOf, textBlock, textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { hashWithFiles } from '../file-data.js';
import { BLANK_SCREEN, fileBlock, inlineImage, plainFileName, unsignedLink } from '../files.js';
import { argumentsOf, mergeParts, readResponse } from '../parts.js';

type Content = TextContent | ImageContent;
type Block = AssistantMessage['content'][number];

/** The type of the item that carries a request's `instructions`. It is never sent. */
export const INSTRUCTIONS: string = CUSTOM_MESSAGES.instructions;
/** These say nothing that can be summarised, and no request may lose them. */
const LASTING = new Set<unknown>(['additional_tools', 'compaction', 'compaction_summary']);

const typeOf = ({ type }: JsonObject): string => stringOf(type);
/** A call that the client runs. The provider's own have no `call_id`. */
const isCall = (item: JsonObject): boolean => Boolean(item.call_id) && typeOf(item).endsWith('_call');
const isResult = (item: JsonObject): boolean => Boolean(item.call_id) && typeOf(item).endsWith('_output');
const isSaid = (item: JsonObject): boolean => item.role === 'user' || item.type === 'agent_message';
const isInstruction = ({ role, type }: JsonObject): boolean =>
  role === 'system' || role === 'developer' || type === INSTRUCTIONS || LASTING.has(type);

function readPart(part: JsonObject): Content {
  const said = part.text ?? part.refusal;
  if (typeof said === 'string') return textBlock(said);
  const source = stringOf(part.image_url ?? part.file_url ?? part.file_data);
  if (!source && !part.file_id) return textBlock(JSON.stringify(part));
  const image = part.image_url ? inlineImage(source) : undefined;
  if (image) return image;
  const link = /^https?:/.test(source) ? unsignedLink(source) : undefined;
  const hash = hashWithFiles(link ?? (source || part.file_id));
  const names = [stringOf(part.filename).slice(0, 500) || typeOf(part), hash.slice(0, 12)];
  return fileBlock({ names, link, data: source && !link ? { source, hash } : undefined });
}

/** Reads a message's content or a tool's output. */
const contentOf = (content: unknown): Content[] =>
  typeof content === 'string' ? [textBlock(content)] : objectsIn([content].flat()).map(readPart);

const textIn = (content: unknown): string =>
  contentOf(content)
    .map((block) => (block.type === 'text' ? block.text : ''))
    .join('');

function argumentsIn({ arguments: given, input, action, actions, operation, queries, code }: JsonObject): JsonObject {
  if (given !== undefined) return argumentsOf(given);
  const value = input ?? action ?? operation ?? actions ?? queries ?? code ?? {};
  return typeof value === 'string' || Array.isArray(value) ? { input: value } : fieldsOf(value);
}

/** Undefined for an item that is not known to be the model's. */
function readOutput(item: JsonObject): Block | undefined {
  const type = typeOf(item);
  if (item.role === 'assistant') return textBlock(textIn(item.content));
  if (type === 'reasoning') return { type: 'thinking', thinking: textIn(item.content) || textIn(item.summary) };
  if (!type.endsWith('_call')) return undefined;
  const call = { name: stringOf(item.name) || type.replace(/_call$/, ''), arguments: argumentsIn(item) };
  if (isCall(item)) return { type: 'toolCall', id: stringOf(item.call_id), ...call };
  const result = textIn(item.output ?? item.results ?? item.outputs);
  return { type: 'providerTool', id: stringOf(item.id), ...call, result };
}

/** One response's items are one message, so that no cut parts reasoning from what follows it. */
function readRun(items: JsonObject[]): HistoryItem<JsonObject>[] {
  const blocks = items.map(readOutput);
  const end = blocks.findLastIndex((block) => block && block.type !== 'thinking') + 1;
  const content = blocks.slice(0, end).flatMap((block) => block ?? []);
  return [
    ...(end > 0 ? [{ native: items.slice(0, end), message: readResponse('openai-responses', content) }] : []),
    ...(end < items.length ? [{ native: items.slice(end) }] : []),
  ];
}

function readResult(item: JsonObject, toolNames: ReadonlyMap<unknown, string>): ToolResultMessage {
  // The tools that a search has loaded read as their names, which are too short to be hidden.
  const loaded = objectsIn(item.tools).map(({ name }) => stringOf(name));
  return {
    role: 'toolResult',
    toolCallId: stringOf(item.call_id),
    toolName: toolNames.get(item.call_id) ?? '',
    content: contentOf(item.output ?? loaded.join(', ')),
    isError: item.status === 'failed',
    timestamp: 0,
  };
}

function read(items: readonly JsonObject[]): HistoryItem<JsonObject>[] {
  const history: HistoryItem<JsonObject>[] = [];
  const toolNames = new Map<unknown, string>();
  let run: JsonObject[] = [];
  function endRun(): void {
    for (const each of run.length > 0 ? readRun(run) : []) {
      history.push(each);
      for (const { id, name } of each.message ? toolCalls(each.message) : []) toolNames.set(id, name);
    }
    run = [];
  }
  for (const item of items) {
    if (!isInstruction(item) && !isSaid(item) && !isResult(item)) {
      run.push(item);
      continue;
    }
    endRun();
    const native = [item];
    if (isInstruction(item)) history.push({ native, system: LASTING.has(item.type) ? '' : textIn(item.content) });
    else if (isResult(item)) history.push({ native, message: readResult(item, toolNames) });
    else history.push({ native, message: { role: 'user', content: contentOf(item.content), timestamp: 0 } });
  }
  endRun();
  return history;
}

const writePart = (block: Content): JsonObject =>
  block.type === 'text'
    ? { type: 'input_text', text: block.text }
    : { type: 'input_image', image_url: `data:${block.mimeType};base64,${block.data}`, detail: 'auto' };

function writeCall({ id, name, arguments: args }: ToolCall, replaced: JsonObject = {}): JsonObject {
  if (replaced.type === 'custom_tool_call')
    return { ...replaced, call_id: id, input: stringOf(args.input) || JSON.stringify(args) };
  // A built-in tool's arguments must have its own shape.
  if (replaced.type && replaced.type !== 'function_call') return { ...replaced, call_id: id };
  return { ...replaced, type: 'function_call', call_id: id, name, arguments: JSON.stringify(args) };
}

/** Changed reasoning is left out, since only the provider can write it. */
function writeOutput(block: Block, replaced?: JsonObject): JsonObject[] {
  if (block.type === 'toolCall') return [writeCall(block, replaced)];
  if (block.type !== 'text' || !block.text) return [];
  return [{ ...replaced, type: 'message', role: 'assistant', content: [{ type: 'output_text', text: block.text }] }];
}

function write(message: ModelMessage): JsonObject[] {
  if (message.role === 'assistant') return message.content.flatMap((block) => writeOutput(block));
  const parts = (blocksOf(message) as Content[]).map(writePart);
  if (message.role === 'user') return [{ type: 'message', role: 'user', content: parts }];
  const output = parts.some((part) => part.image_url) ? parts : textOf(message);
  return [{ type: 'function_call_output', call_id: message.toolCallId, output }];
}

function rewrite(native: readonly JsonObject[], changed: ModelMessage): JsonObject[] {
  if (changed.role === 'assistant')
    return mergeParts(native, changed.content, { read: readOutput, write: writeOutput });
  // The items before the last say nothing by themselves.
  const [before, item = {}] = [native.slice(0, -1), native.at(-1)];
  const field = changed.role === 'user' ? 'content' : 'output';
  const hasParts = Array.isArray(item[field]) && item.type !== 'shell_call_output';
  if (!hasParts) return [...before, ...write(changed)];
  const parts = mergeParts(objectsIn(item[field]), blocksOf(changed) as Content[], {
    read: readPart,
    write: (block) => [writePart(block)],
    withoutName: (part) => ({ ...part, filename: plainFileName(part.filename) }),
  });
  return [
    ...before,
    { ...item, ...(changed.role === 'toolResult' && { call_id: changed.toolCallId }), [field]: parts },
  ];
}

/** For each kind of call but a function's, the fields of a result that has this text. */
const RESULT_FIELDS = new Map<unknown, (text: unknown) => JsonObject>([
  ['custom_tool_call', (output) => ({ output })],
  ['apply_patch_call', (text) => ({ status: 'completed', output: textIn(text) })],
  [
    'shell_call',
    (text) => ({ output: [{ stdout: textIn(text), stderr: '', outcome: { type: 'exit', exit_code: 0 } }] }),
  ],
  ['computer_call', () => ({ output: { type: 'computer_screenshot', image_url: BLANK_SCREEN } })],
]);

/** A result that is written anew is a function's. The provider wants it in the type of its call. */
function join(items: JsonObject[]): JsonObject[] {
  const callTypes = new Map<unknown, string>();
  return items.map((item) => {
    if (isCall(item)) callTypes.set(item.call_id, typeOf(item));
    const type = item.type === 'function_call_output' ? callTypes.get(item.call_id) : undefined;
    const fields = RESULT_FIELDS.get(type)?.(item.output);
    return fields ? { type: `${type}_output`, call_id: item.call_id, ...fields } : item;
  });
}

export const responsesFormat: MessageFormat<JsonObject> = {
  id: 'openai-responses',
  read,
  write,
  rewrite,
  writeSystem: (content) => ({ type: INSTRUCTIONS, content }),
  join,
};
