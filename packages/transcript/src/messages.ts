import type {
  AssistantMessage,
  FileContent,
  ImageContent,
  Message,
  ModelInfo,
  ModelMessage,
  ProviderTool,
  TextContent,
  ToolCall,
  Usage,
  UserMessage,
} from '@threadkeep/sdk';

/** The usage of a call that reported none. */
export function noUsage(): Usage {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  return { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost };
}

/** The size of a call's prompt, cache included. Other programs' transcripts may lack any of the counts. */
export function promptTokens(usage: Partial<Usage> | undefined): number {
  return (usage?.input ?? 0) + (usage?.cacheRead ?? 0) + (usage?.cacheWrite ?? 0);
}

/** A response from `model`, without usage. */
export function assistantMessage(
  model: ModelInfo,
  fields: Pick<AssistantMessage, 'content' | 'stopReason' | 'timestamp'> & Partial<AssistantMessage>,
): AssistantMessage {
  return { role: 'assistant', api: model.api, provider: model.provider, model: model.id, usage: noUsage(), ...fields };
}

/** Whether a response was aborted or failed, so that its tool calls never ran. */
export function isInterrupted(message: AssistantMessage): boolean {
  return message.stopReason === 'aborted' || message.stopReason === 'error';
}

/** Whether it is OpenClaw's copy of what another session delivered to this chat. */
export function isDeliveryMirror(message: Message): boolean {
  return message.role === 'assistant' && message.model === 'delivery-mirror';
}

/** Whether a gateway wrote it in the assistant's name: a command's reply, a note, or the mirror of a delivery. */
export function isInjected(message: Message): boolean {
  return isDeliveryMirror(message) || (message.role === 'assistant' && message.model === 'gateway-injected');
}

type BlockOf<Given> = Given extends { content: infer Content }
  ? Exclude<Content, string> extends (infer Block)[]
    ? Block
    : never
  : never;

/** A text as a block of content. */
export const textBlock = (text: string): TextContent => ({ type: 'text', text });

/** A message's content as blocks. Some roles have none, and one that another program invented may have anything. */
export function blocksOf<Given extends Message>(message: Given): BlockOf<Given>[] {
  const { content } = message as { content?: unknown };
  if (typeof content === 'string') return [textBlock(content) as BlockOf<Given>];
  return Array.isArray(content) ? content : [];
}

/** The images in a message. */
export const imagesOf = (message: Message): ImageContent[] =>
  blocksOf(message).filter((block) => block.type === 'image');

/** A summary that is not stored, as a message. */
export function summaryMessage(summary: string): Message {
  return { role: 'compactionSummary', summary, tokensBefore: 0, timestamp: 0 };
}

/** The tool calls in a message. */
export function toolCalls(message: Message): ToolCall[] {
  return message.role === 'assistant' ? message.content.filter((block) => block.type === 'toolCall') : [];
}

/** A copy of the message with no thinking blocks. */
export function dropThinking(message: AssistantMessage): AssistantMessage {
  return { ...message, content: message.content.filter(({ type }) => type !== 'thinking') };
}

/** The calls and results of tools that the provider ran itself. */
export function providerTools(message: Message): ProviderTool[] {
  return message.role === 'assistant' ? message.content.filter((block) => block.type === 'providerTool') : [];
}

/** Generated images and encrypted pages, which tell a reader nothing. */
const OPAQUE_DATA = /[\w+/=-]{400,}/g;

/** A line for each call and each result of those tools, for whatever reads a message as text. */
export function providerToolLines(message: Message): string[] {
  return providerTools(message).flatMap(({ name, arguments: args, result }) => [
    ...(args ? [`[calls ${name} ${JSON.stringify(args)}]`] : []),
    ...(result === undefined ? [] : [`[${name} returned]\n${result.replace(OPAQUE_DATA, '…')}`]),
  ]);
}

/** The files in a message, apart from images with their data. */
export function filesOf(message: Message): FileContent[] {
  return blocksOf(message).filter((block): block is FileContent => block.type === 'text' && block.file !== undefined);
}

/** About the memory that a message's images and other files take, as base64. */
export function fileBytesOf(message: Message | undefined): number {
  let bytes = 0;
  for (const block of message ? blocksOf(message) : []) {
    if (block.type === 'image') bytes += block.data.length;
    else if (block.type === 'text' && block.file) bytes += Math.ceil((block.file.bytes ?? 0) / 0.75);
  }
  return bytes;
}

/** What a message's files take of a window: as learned, or else as guessed. */
export function fileTokensOf(message: Message): number {
  const files = filesOf(message);
  const learned = files.length > 0 && 'fileTokens' in message ? message.fileTokens : undefined;
  return learned ?? files.reduce((sum, { file }) => sum + (file.tokens ?? 0), 0);
}

/** Whether a message is a whole response that asks for no tool, and so ends a turn. */
export function isFinalAnswer(message: Message | undefined): boolean {
  return message?.role === 'assistant' && !isInterrupted(message) && toolCalls(message).length === 0;
}

/** A message's text, without reasoning, tool calls or images. */
export function textOf(message: Message): string {
  if (message.role === 'bashExecution') return `$ ${message.command}\n${message.output}`;
  if (message.role === 'compactionSummary' || message.role === 'branchSummary') return message.summary;
  if (typeof message.content === 'string') return message.content;
  return blocksOf(message)
    .flatMap((block) => (block.type === 'text' ? [block.text] : []))
    .join('\n');
}

/** Whether a person wrote the message. */
export function isUserRequest(message: Message): boolean {
  return message.role === 'user' && !message.provenance;
}

/** The line that tells a model when a message was written, and in a group by whom. */
export function envelopeOf(message: Message): string {
  if (message.role !== 'user') return '';
  const { localTime, sender } = message;
  const author = sender && `[From ${JSON.stringify({ name: sender.name, id: sender.id })}]`;
  return [localTime && `[${localTime}]`, author].filter(Boolean).join(' ');
}

function withEnvelope(message: UserMessage): UserMessage {
  const { sender, localTime, ...rest } = message;
  if (!sender && !localTime) return message;
  const blocks = blocksOf(message);
  const [first, ...others] = blocks;
  const envelope = envelopeOf(message);
  if (first?.type !== 'text') return { ...rest, content: [{ type: 'text', text: envelope }, ...blocks] };
  return { ...rest, content: [{ ...first, text: `${envelope}\n${first.text}` }, ...others] };
}

/** A message in a role that model APIs know; undefined if models are not shown it. */
export function toModelMessage(message: Message): ModelMessage | undefined {
  const asUser = (text: string): ModelMessage => ({ role: 'user', content: text, timestamp: message.timestamp });
  switch (message.role) {
    case 'user':
      return withEnvelope(message);
    case 'assistant':
    case 'toolResult':
      return message;
    case 'custom':
      return { role: 'user', content: message.content, timestamp: message.timestamp };
    case 'bashExecution':
      return message.excludeFromContext ? undefined : asUser(`I ran this in my shell:\n${textOf(message)}`);
    case 'branchSummary':
      return asUser(`Notes from a path that this conversation tried and left:\n<notes>\n${message.summary}\n</notes>`);
    case 'compactionSummary':
      return asUser(
        `Notes that stand in for the earlier part of this conversation. They are a record, not a new request; carry on from where they end.\n<notes>\n${message.summary}\n</notes>`,
      );
    default:
      return undefined;
  }
}
