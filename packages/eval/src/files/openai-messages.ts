// Reads the messages of OpenAI's chat completions.
import { type ImageContent, type Message, type TextContent, z } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';
import { RECORDED_MODEL } from '../messages.js';
import { parseJson } from './pi.js';
import { fieldsOf, type Unread } from './unread.js';

const DATA_URL = /^data:(image\/[\w.+-]+);base64,/;
const TEXT_TYPES: ReadonlySet<unknown> = new Set([undefined, 'text', 'input_text', 'output_text', 'refusal']);

const call = z.object({ name: z.string(), arguments: z.unknown().optional() });
export const openAiMessage = z.looseObject({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z.union([z.string(), z.array(z.looseObject({}))]).nullish(),
  refusal: z.string().nullish(),
  name: z.string().nullish(),
  tool_call_id: z.string().nullish(),
  tool_calls: z.array(z.object({ id: z.string().default(''), function: call })).nullish(),
  function_call: call.nullish(),
});
type OpenAiMessage = z.output<typeof openAiMessage>;

const FIELDS = new Set([...Object.keys(openAiMessage.shape), 'timestamp']);
const PART_FIELDS = new Set(['type', 'text', 'refusal']);

/** The texts as one block, then the images that come with their data. */
function contentOf(
  { role, content, refusal }: OpenAiMessage,
  unread: Unread,
  place: string,
): { text: TextContent[]; images: ImageContent[] } {
  const texts = [typeof content === 'string' ? content : '', refusal];
  const images: ImageContent[] = [];
  for (const part of Array.isArray(content) ? content : []) {
    const said = part.text ?? part.refusal;
    const url = fieldsOf(part.image_url).url ?? part.image_url;
    const [head, mimeType] = (typeof url === 'string' && role !== 'assistant' && DATA_URL.exec(url)) || [];
    if (TEXT_TYPES.has(part.type) && typeof said === 'string') {
      texts.push(said);
      unread.noteFields(part, PART_FIELDS, place);
    } else if (head && mimeType) images.push({ type: 'image', mimeType, data: String(url).slice(head.length) });
    else unread.noteBlock(part, place);
  }
  const text = texts.filter(Boolean).join('\n');
  return { text: text ? [{ type: 'text', text }] : [], images };
}

function argumentsOf(given: unknown): Record<string, unknown> {
  const value = parseJson(given) ?? given;
  return !value || value === fieldsOf(value) ? fieldsOf(value) : { input: given };
}

export const isInstruction = ({ role }: OpenAiMessage): boolean => role === 'system' || role === 'developer';

/** Reads a message that comes after the system prompt. */
export function fromOpenAi(message: OpenAiMessage, unread: Unread, place: string): Message[] {
  const { role, name, tool_call_id: callId, tool_calls: calls, function_call: legacy } = message;
  if (isInstruction(message)) {
    unread.note(`a "${role}" message after the start`, place);
    return [];
  }
  unread.noteFields(message, FIELDS, place);
  const { text, images } = contentOf(message, unread, place);
  const asked = [...(calls ?? []), ...(legacy ? [{ id: '', function: legacy }] : [])];
  if (message.content === undefined && asked.length === 0 && !message.refusal)
    unread.note('a message without "content"', place, true);
  if (role !== 'assistant') {
    if (asked.length > 0) unread.note(`a tool call in a message of the role "${role}"`, place);
    const content = [...text, ...images];
    if (role === 'user') return [{ role, content, timestamp: 0 }];
    const toolName = name ?? 'tool';
    return [{ role: 'toolResult', toolCallId: callId ?? '', toolName, content, isError: false, timestamp: 0 }];
  }
  const blocks = asked.map(({ id, function: called }) => ({
    type: 'toolCall' as const,
    id,
    name: called.name,
    arguments: argumentsOf(called.arguments),
  }));
  const stopReason = blocks.length > 0 ? 'toolUse' : 'stop';
  return [assistantMessage(RECORDED_MODEL, { content: [...text, ...blocks], stopReason, timestamp: 0 })];
}
