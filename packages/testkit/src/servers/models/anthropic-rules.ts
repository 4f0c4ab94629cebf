import { demand, demandFields } from './format.js';

/** The fields of every kind of content block. */
export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | Block[];
  caller?: { type: string; tool_id?: string };
  is_error?: boolean;
  source?: { data?: string };
  cache_control?: unknown;
}

export interface MessagesBody {
  model: string;
  system?: string | Block[];
  messages: { role: 'user' | 'assistant'; content: string | Block[] }[];
  tools?: { name: string; cache_control?: unknown }[];
  max_tokens: number;
  stream?: boolean;
  tool_choice?: { type: string };
  temperature?: number;
  top_p?: number;
  top_k?: number;
  output_config?: { effort?: string };
  thinking?: { type?: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior?: string } };
}

/** Neighbouring messages of one role, which the API reads as one. */
interface Turn {
  role: 'user' | 'assistant';
  blocks: Block[];
}

export function blocksOf(content: string | Block[] | undefined = []): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function ofType(blocks: Block[], type: string): Block[] {
  return blocks.filter((block) => block.type === type);
}

export function turnsOf({ messages }: MessagesBody): Turn[] {
  const turns: Turn[] = [];
  for (const { role, content } of messages) {
    const last = turns.at(-1);
    if (last?.role === role) last.blocks.push(...blocksOf(content));
    else turns.push({ role, blocks: [...blocksOf(content)] });
  }
  return turns;
}

const isJpegFrame = (marker: number): boolean =>
  marker >= 0xc0 && marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker);

/** The longer side of a PNG, GIF or JPEG in pixels, from its header; 0 for anything else. */
function longestSide(image: Buffer): number {
  if (image.length < 24) return 0;
  if (image.toString('latin1', 1, 4) === 'PNG') return Math.max(image.readUInt32BE(16), image.readUInt32BE(20));
  if (image.toString('latin1', 0, 3) === 'GIF') return Math.max(image.readUInt16LE(6), image.readUInt16LE(8));
  for (let at = 2; at + 9 <= image.length && image[at] === 0xff; at += 2 + image.readUInt16BE(at + 2)) {
    if (isJpegFrame(image.readUInt8(at + 1))) return Math.max(image.readUInt16BE(at + 5), image.readUInt16BE(at + 7));
  }
  return 0;
}

const MEGABYTE = 1024 * 1024;

/** The blocks, and those inside their tool results. */
function flatten(blocks: Block[]): Block[] {
  return blocks.flatMap((block) => [block, ...(Array.isArray(block.content) ? block.content : [])]);
}

const isBlank = (block: Block): boolean => block.type === 'text' && !block.text?.trim();

function checkPairing(turns: Turn[]): void {
  const used = new Set<string>();
  let calls: string[] = [];
  for (const [index, { blocks }] of turns.entries()) {
    const results = ofType(blocks, 'tool_result').map((block) => block.tool_use_id);
    for (const id of results) {
      demand(
        id && calls.includes(id),
        `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
      );
    }
    demand(new Set(results).size === results.length, `messages.${index}: each tool_use must have a single result.`);
    // Results count only at the start of the message.
    const leading = blocks.slice(0, results.length).map((block) => block.tool_use_id);
    const unanswered = calls.filter((id) => !leading.includes(id));
    demand(
      unanswered.length === 0,
      `messages.${index - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${unanswered.join(', ')}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
    calls = ofType(blocks, 'tool_use').map((block) => block.id ?? '');
    for (const id of calls) {
      demand(/^[\w-]+$/.test(id), `messages.${index}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
      demand(!used.has(id), `messages.${index}: \`tool_use\` ids must be unique`);
      used.add(id);
    }
  }
}

/** What the provider's code has called or returned must follow that code. */
function checkProviderTools(blocks: Block[]): void {
  const running = new Set<string | undefined>();
  for (const { type, id, caller, tool_use_id: answered } of blocks) {
    if (type === 'server_tool_use') running.add(id);
    const source = type === 'code_execution_tool_result' ? answered : caller?.tool_id;
    demand(!source || running.has(source), `source tool \`${source}\` not found for \`${type}\` block`);
  }
}

function checkImages(images: Block[]): void {
  demand(images.length <= 100, `too many images and documents: ${images.length} + 0 > 100`);
  const hasMany = images.length > 20;
  const pixels = hasMany ? 2000 : 8000;
  const scope = hasMany ? ' for many-image requests' : '';
  for (const { source: { data = '' } = {} } of images) {
    demand(
      data.length <= 5 * MEGABYTE,
      `image.source.base64: image exceeds 5 MB maximum: ${data.length} bytes > ${5 * MEGABYTE} bytes`,
    );
    demand(
      longestSide(Buffer.from(data, 'base64')) <= pixels,
      `At least one of the image dimensions exceed max allowed size${scope}: ${pixels} pixels`,
    );
  }
}

const FIELDS = `model messages max_tokens system tools tool_choice stream thinking output_config temperature top_p top_k
  stop_sequences metadata service_tier cache_control container inference_geo`;

function checkSettings(body: MessagesBody): void {
  const { model, temperature, top_p: topP, top_k: topK, thinking, output_config: output } = body;
  demandFields(body, FIELDS, (field) => `${field}: Extra inputs are not permitted`);
  const thinks = thinking?.type === 'enabled' || thinking?.type === 'adaptive';
  demand(!thinks || (temperature ?? 1) === 1, '`temperature` may only be set to 1 when thinking is enabled.');
  demand((temperature ?? 1) <= 1, 'temperature: range: 0..1');
  demand(
    thinking?.type !== 'enabled' || !['any', 'tool'].includes(body.tool_choice?.type ?? 'auto'),
    'Thinking may not be enabled when tool_choice forces tool use.',
  );
  demand(!thinks || topK === undefined, '`top_k` must be unset when thinking is enabled.');
  demand(
    !model.includes('claude') || temperature === undefined || topP === undefined,
    '`temperature` and `top_p` cannot both be specified for this model. Please use only one.',
  );
  demand(
    ['low', 'medium', 'high', 'xhigh', 'max'].includes(output?.effort ?? 'high'),
    "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'",
  );
  demand(
    thinking?.type !== 'disabled' || !/fable|opus-5-5/.test(model),
    '"thinking.type.disabled" is not supported for this model.',
  );
}

export function checkAnthropic(body: MessagesBody): void {
  checkSettings(body);
  const turns = turnsOf(body);
  const blocks = flatten(turns.flatMap((turn) => turn.blocks));
  const system = blocksOf(body.system);
  demand(Number.isInteger(body.max_tokens) && body.max_tokens > 0, 'max_tokens: must be a positive integer');
  demand(turns.length > 0, 'messages: at least one message is required');
  demand(turns[0]?.role === 'user', 'messages: first message must use the "user" role');
  demand(
    body.messages.every((message) => message.content.length > 0),
    'messages: all messages must have non-empty content',
  );
  demand(!blocks.some(isBlank), 'messages: text content blocks must contain non-whitespace text');
  demand(!system.some(isBlank), 'system: text content blocks must contain non-whitespace text');
  checkPairing(turns);
  checkProviderTools(blocks);
  demand(
    turns.at(-1)?.role === 'user',
    'This model does not support assistant message prefill. The conversation must end with a user message.',
  );
  checkImages(ofType(blocks, 'image'));
  const marks = [...(body.tools ?? []), ...system, ...blocks].filter((block) => block.cache_control).length;
  demand(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
}

export function checkBedrock({ messages, tools = [] }: MessagesBody): void {
  demand(
    messages[0]?.role === 'user',
    'A conversation must start with a user message. Try again with a conversation that starts with a user message.',
  );
  for (const [index, { role, content }] of messages.entries()) {
    const blocks = flatten(blocksOf(content));
    const images = ofType(blocks, 'image');
    demand(role !== messages[index - 1]?.role, 'A conversation must alternate between user and assistant roles.');
    demand(blocks.length > 0, `The content field in the Message object at messages.${index} is empty.`);
    demand(
      !blocks.some(isBlank),
      `The text field in the ContentBlock object at messages.${index} is blank. Add text to the text field, and try again.`,
    );
    demand(images.length === 0 || role === 'user', 'Only user messages can contain images.');
    demand(images.length <= 20, `messages.${index}: a message can contain at most 20 images`);
    for (const { source: { data = '' } = {} } of images) {
      demand(Buffer.byteLength(data, 'base64') <= 3.75 * MEGABYTE, `messages.${index}: image exceeds 3.75 MB maximum`);
    }
    for (const { id = '' } of ofType(blocks, 'tool_use')) {
      demand(id.length <= 64, `messages.${index}.toolUse.toolUseId: Member must have length less than or equal to 64`);
      demand(tools.length > 0, 'toolConfig field must be defined when using toolUse and toolResult content blocks');
    }
    demand(
      ofType(blocks, 'tool_result').every((result) => !result.is_error || result.content?.length),
      `The content field at messages.${index}.toolResult cannot be empty when status value is error.`,
    );
  }
}
