import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Branch, type Entry, type Message, ThreadkeepError, z } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';
import { sampleTurns } from '../replay/sample.js';
import { openTranscript } from '../transcript-file.js';

/** One conversation to score on. */
export interface Conversation {
  name: string;
  branch: Branch;
}

const MODEL = { provider: 'recorded', id: 'recorded', api: 'openai-completions', contextWindow: 0 };

const openAiMessage = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z
    .union([
      z.string(),
      z
        .array(z.object({ text: z.string().optional() }))
        .transform((parts) => parts.flatMap(({ text }) => text ?? []).join('\n')),
    ])
    .nullish(),
  name: z.string().nullish(),
  tool_call_id: z.string().nullish(),
  tool_calls: z
    .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.unknown() }) }))
    .nullish(),
});
const list = z.array(openAiMessage).min(1);
const oneConversation = z.union([
  list,
  z.object({ messages: list }).transform(({ messages }) => messages),
  z.object({ traj: list }).transform(({ traj }) => traj),
]);
const conversations = z.union([oneConversation.transform((one) => [one]), z.array(oneConversation).min(1)]);

function parseJson(text: unknown): unknown {
  try {
    return JSON.parse(text as string);
  } catch {
    return undefined;
  }
}

/** The system prompt is no part of the history, since it is never compacted. */
function fromOpenAi({
  role,
  content,
  name,
  tool_call_id: callId,
  tool_calls: calls,
}: z.output<typeof openAiMessage>): Message[] {
  const text = content ? [{ type: 'text' as const, text: content }] : [];
  if (role === 'system' || role === 'developer') return [];
  if (role === 'user') return [{ role, content: text, timestamp: 0 }];
  if (role !== 'assistant')
    return [
      {
        role: 'toolResult',
        toolCallId: callId ?? '',
        toolName: name ?? 'tool',
        content: text,
        isError: false,
        timestamp: 0,
      },
    ];
  const blocks = (calls ?? []).map(({ id, function: call }) => ({
    type: 'toolCall' as const,
    id,
    name: call.name,
    arguments: Object(parseJson(call.arguments) ?? call.arguments) as Record<string, unknown>,
  }));
  return [
    assistantMessage(MODEL, {
      content: [...text, ...blocks],
      stopReason: blocks.length > 0 ? 'toolUse' : 'stop',
      timestamp: 0,
    }),
  ];
}

function toBranch(messages: readonly Message[]): Entry[] {
  return messages.map((message, index) => ({
    type: 'message',
    id: String(index),
    parentId: index > 0 ? String(index - 1) : null,
    timestamp: new Date(0).toISOString(),
    message,
  }));
}

export function sampleConversation(): Conversation {
  const messages = sampleTurns().flatMap(({ message, steps }): Message[] => [
    { role: 'user', content: message.text, timestamp: 0 },
    ...steps.flatMap(({ response, results }) => [response, ...results]),
  ]);
  return { name: 'the bundled sample', branch: toBranch(messages) };
}

/** A pi transcript, or OpenAI-style message lists as JSON or as one JSON value to a line. */
export async function readConversations(path: string): Promise<Conversation[]> {
  const name = basename(path);
  const text = new TextDecoder().decode(await readFile(path));
  const lines = text.split('\n').filter((line) => line.trim());
  const isPi = lines
    .slice(0, 5)
    .some(
      (line) => /^\s*\{.*?"type":\s*"(session|message)"/.test(line) && (parseJson(line) as Entry | undefined)?.type,
    );
  if (isPi) return [{ name, branch: (await openTranscript(path)).branch }];

  const { data } = conversations.safeParse(parseJson(text) ?? lines.map(parseJson));
  if (!data)
    throw new ThreadkeepError(
      'NOT_A_TRANSCRIPT',
      `${path} is neither a pi transcript nor valid JSON with OpenAI-style messages: a list of { role, content }, alone or under "messages", or several such lists.`,
    );
  return data.map((messages, index) => ({
    name: data.length > 1 ? `${name} #${index + 1}` : name,
    branch: toBranch(messages.flatMap(fromOpenAi)),
  }));
}
