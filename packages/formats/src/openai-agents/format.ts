import {
  type AssistantMessage,
  CUSTOM_MESSAGES,
  type HistoryItem,
  type ImageContent,
  type MessageFormat,
  type ModelMessage,
  type ProviderTool,
  type TextContent,
  type ToolCall,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { blocksOf, textBlock, textOf, toolCalls } from '@threadkeep/transcript';
import { parseObject } from '@threadkeep/util';
import { BLANK_SCREEN, plainFileName } from '../files.js';
import { mergeParts, readResponse } from '../parts.js';
import { contentOf, isCall, isHosted, isInput, readPart, toolNameOf } from './items.js';
import type { AgentItem, Part, Request } from './types.js';

/** Carries a request's `systemInstructions` among its items. It never reaches the SDK. */
const INSTRUCTIONS = CUSTOM_MESSAGES.instructions;

function argumentsOf(call: AgentItem): ToolCall['arguments'] {
  if (typeof call.arguments !== 'string') return { action: call.action ?? call.actions ?? call.operation };
  return parseObject(call.arguments) ?? {};
}

function textIn(content: unknown): string {
  return textOf({ role: 'user', content: contentOf(content), timestamp: 0 });
}

/** A hosted call holds its own result. A program's or a tool search's comes in an item of its own. */
function readProviderTool(item: AgentItem): ProviderTool | undefined {
  const { type = '', providerData } = item;
  const id = item.callId ?? item.call_id ?? (isHosted(item) ? item.id : undefined) ?? '';
  const tool = { type: 'providerTool', id, name: item.name ?? type.replace(/_(call|output)$/, '') } as const;
  if (type === 'program') return { ...tool, arguments: { code: item.code } };
  if (type === 'tool_search_call') return { ...tool, arguments: { input: item.arguments } };
  if (type === 'program_output' || type === 'tool_search_output')
    return { ...tool, result: textIn(item.output ?? item.tools) };
  if (!isHosted(item)) return undefined;
  const { action, queries, code, results, outputs } = (providerData ?? {}) as Record<string, unknown>;
  const args = item.arguments === undefined ? { input: action ?? queries ?? code ?? '' } : argumentsOf(item);
  return { ...tool, arguments: args, result: textIn(item.output ?? results ?? outputs) };
}

function readBlocks(item: AgentItem): AssistantMessage['content'] {
  if (isCall(item))
    return [{ type: 'toolCall', id: item.callId ?? '', name: toolNameOf(item), arguments: argumentsOf(item) }];
  if (item.role) return contentOf(item.content).map((block) => (block.type === 'text' ? block : textBlock('[Image]')));
  return [readProviderTool(item) ?? { type: 'thinking', thinking: textIn(item.rawContent ?? item.content) }];
}

function readAnswer(native: AgentItem[]): HistoryItem<AgentItem> {
  return { native, message: readResponse('openai-agents', native.flatMap(readBlocks)) };
}

/** A user's message, a tool's result, or a system message, which in a session is part of the history. */
function readInput(item: AgentItem): ModelMessage {
  if (item.role === 'user') return { role: 'user', content: contentOf(item.content), timestamp: 0 };
  if (item.role)
    return { role: 'user', content: [textBlock(`[${item.role}] `), ...contentOf(item.content)], timestamp: 0 };
  return {
    role: 'toolResult',
    toolCallId: item.callId ?? '',
    toolName: toolNameOf(item),
    content: contentOf(item.output),
    isError: item.status === 'failed',
    timestamp: 0,
  };
}

/** Makes one message of a response's items, so that no cut parts reasoning from what follows it, or one call from another. */
function readOutput(items: readonly AgentItem[], isLast: boolean): HistoryItem<AgentItem>[] {
  const groups: AgentItem[][] = [];
  const waiting: AgentItem[] = [];
  for (const item of items) {
    waiting.push(item);
    if (!item.role && !isCall(item)) continue;
    const last = groups.at(-1);
    if (last && (isCall(item) || last.some(isCall))) last.push(...waiting.splice(0));
    else groups.push(waiting.splice(0));
  }
  // Nothing may come between calls and their results. Otherwise each item left is stored alone, so that it can be popped.
  const goesWithNext = !isLast && groups.at(-1)?.some(isCall);
  return [
    ...groups.map(readAnswer),
    ...waiting.map((item) => (goesWithNext ? { native: [item] } : readAnswer([item]))),
  ];
}

function read(items: readonly AgentItem[]): HistoryItem<AgentItem>[] {
  const history: HistoryItem<AgentItem>[] = [];
  const output: AgentItem[] = [];
  for (const item of items) {
    if (item.type === INSTRUCTIONS) history.push({ native: [item], system: item.content as string });
    else if (isInput(item))
      history.push(...readOutput(output.splice(0), false), { native: [item], message: readInput(item) });
    else output.push(item);
  }
  return [...history, ...readOutput(output, true)];
}

function writeResult(message: ToolResultMessage): AgentItem {
  const { toolCallId: callId, toolName: name } = message;
  const said = textOf(message);
  if (name === 'computer_call')
    return { type: 'computer_call_result', callId, output: { type: 'computer_screenshot', data: BLANK_SCREEN } };
  if (name === 'shell_call') {
    const output = [{ stdout: said, stderr: '', outcome: { type: 'exit', exitCode: null } }];
    return { type: 'shell_call_output', callId, output };
  }
  if (name === 'apply_patch_call')
    return { type: 'apply_patch_call_output', callId, status: message.isError ? 'failed' : 'completed', output: said };
  return { type: 'function_call_result', name, callId, status: 'completed', output: textBlock(said) };
}

const writePart = (block: TextContent | ImageContent): Part =>
  block.type === 'text'
    ? { type: 'input_text', text: block.text }
    : { type: 'input_image', image: `data:${block.mimeType};base64,${block.data}` };

function write(message: ModelMessage): AgentItem[] {
  if (message.role === 'toolResult') return [writeResult(message)];
  const said = textOf(message);
  if (message.role === 'user') {
    const parts = blocksOf(message).map(writePart);
    return [{ type: 'message', role: 'user', content: parts.some(({ image }) => image) ? parts : said }];
  }
  const calls = toolCalls(message).map(({ id, name, arguments: args }) => ({
    type: 'function_call',
    callId: id,
    name,
    arguments: JSON.stringify(args),
  }));
  const content = [{ type: 'output_text', text: said }];
  return said ? [{ type: 'message', role: 'assistant', status: 'completed', content }, ...calls] : calls;
}

/** An answer's items are its parts. One with several texts is written anew, and changed reasoning is left out. */
function rewriteAnswer(native: readonly AgentItem[], changed: AssistantMessage): AgentItem[] {
  return mergeParts(native, changed.content, {
    read: (item) => (readBlocks(item).length === 1 ? readBlocks(item)[0] : textBlock('')),
    write(block, replaced) {
      const [item] = write({ ...changed, content: [block] });
      if (!item) return [];
      return [
        replaced?.callId === item.callId && replaced?.type === 'function_call'
          ? { ...replaced, arguments: item.arguments }
          : item,
      ];
    },
  });
}

function rewrite(native: readonly AgentItem[], changed: ModelMessage): AgentItem[] {
  if (changed.role === 'assistant') return rewriteAnswer(native, changed);
  // The items before the last say nothing by themselves.
  const [before, item = {}] = [native.slice(0, -1), native.at(-1)];
  const field = item.role === 'user' ? 'content' : item.type === 'function_call_result' ? 'output' : undefined;
  const parts = field && item[field];
  if (!field || !Array.isArray(parts) || typeof changed.content === 'string') return [...before, ...write(changed)];
  const merged = mergeParts(parts as Part[], changed.content, {
    read: readPart,
    withoutName: (part) => ({ ...part, filename: plainFileName(part.filename) }),
    write: (block, replaced): Part[] => [
      replaced?.text === undefined ? writePart(block) : { ...replaced, ...writePart(block) },
    ],
  });
  return [
    ...before,
    { ...item, ...(changed.role === 'toolResult' && { callId: changed.toolCallId }), [field]: merged },
  ];
}

export const FORMAT: MessageFormat<AgentItem> = {
  id: 'openai-agents-1',
  read,
  write,
  rewrite,
  writeSystem: (content) => ({ type: INSTRUCTIONS, content }),
};

export function inputOf({ input }: Request): readonly AgentItem[] {
  return typeof input === 'string' ? [{ type: 'message', role: 'user', content: input }] : input;
}

/** A request's instructions and input as one list. */
export function messagesOf(instructions: string | undefined, input: readonly AgentItem[]): readonly AgentItem[] {
  return instructions ? [FORMAT.writeSystem(instructions), ...input] : input;
}

/** The reverse of `messagesOf`. */
export function promptOf(messages: readonly AgentItem[]): { systemInstructions?: string; input: AgentItem[] } {
  return {
    systemInstructions: messages.find(({ type }) => type === INSTRUCTIONS)?.content as string | undefined,
    input: messages.filter(({ type }) => type !== INSTRUCTIONS),
  };
}
