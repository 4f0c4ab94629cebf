// The messages that pi 1.11 gives a provider. They are our own, with system messages that patch the prompt and the tools.
import type { HistoryItem, MessageFormat, ModelMessage, TextContent, ToolSpec } from '@threadkeep/sdk';
import { isInterrupted } from '@threadkeep/transcript';

interface PiSystemMessage {
  role: 'system';
  content: string | TextContent[];
  /** Named parts of the prompt. `null` removes one. */
  sections?: Record<string, string | null>;
  toolsAdded?: ToolSpec[];
  toolsRemoved?: { name: string }[];
  timestamp: number;
}

export type PiMessage = ModelMessage | PiSystemMessage;

const isSystem = (message: PiMessage): message is PiSystemMessage => message.role === 'system';

/** The system prompt, with every patch applied. */
function promptIn(messages: readonly PiMessage[]): string {
  const patches = messages.filter(isSystem);
  const texts = patches.flatMap(({ content }) =>
    typeof content === 'string' ? content : content.map(({ text }) => text),
  );
  const sections = new Map(patches.flatMap((patch) => Object.entries(patch.sections ?? {})));
  return [...texts, ...sections.values()].filter(Boolean).join('\n\n');
}

/** The tools on offer, with every patch applied. */
export function toolsIn(messages: readonly PiMessage[]): ToolSpec[] {
  const tools = new Map<string, ToolSpec>();
  for (const { toolsRemoved = [], toolsAdded = [] } of messages.filter(isSystem)) {
    for (const { name } of toolsRemoved) tools.delete(name);
    for (const tool of toolsAdded) tools.set(tool.name, tool);
  }
  return [...tools.values()];
}

/** A system prompt that was written anew has taken the place of the messages that declared the tools. */
export function withTools(messages: readonly PiMessage[], tools: ToolSpec[]): readonly PiMessage[] {
  if (tools.length === 0 || toolsIn(messages).length > 0) return messages;
  const [first, ...rest] = messages;
  if (first && isSystem(first)) return [{ ...first, toolsAdded: tools }, ...rest];
  return [{ role: 'system', content: '', toolsAdded: tools, timestamp: 0 }, ...messages];
}

function read(messages: readonly PiMessage[]): HistoryItem<PiMessage>[] {
  const firstSystem = messages.find(isSystem);
  return messages.map((message) => {
    const native = [message];
    if (isSystem(message)) return { native, system: message === firstSystem ? promptIn(messages) : '' };
    if (message.role !== 'assistant') return { native, message };
    // pi keeps a failed response in its history, and sends it to no provider.
    const saysNothing = isInterrupted(message) || message.content.every(({ type }) => type === 'thinking');
    return saysNothing ? { native } : { native, message };
  });
}

export const piFormat: MessageFormat<PiMessage> = {
  id: 'pi-1',
  read,
  write: (message) => [message],
  rewrite: (native, changed) => [...native.slice(0, -1), changed],
  writeSystem: (content) => ({ role: 'system', content, timestamp: 0 }),
};
