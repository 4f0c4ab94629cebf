import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Branch, type Message, messageOf, ThreadkeepError, z } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';
import { valueAt } from '../config/file.js';
import { sampleTurns } from '../replay/sample.js';
import { openTranscript } from '../transcript-file.js';
import { RECORDED_MODEL, toBranch } from './messages.js';
import type { Question } from './question.js';
import { fromLocomo, isLocomo, questionsIn } from './question-sets.js';

/** One conversation to score on. */
export interface Conversation {
  name: string;
  branch: Branch;
  /** Present if it comes from a question set. */
  questions?: Question[];
}

const call = z.object({ name: z.string(), arguments: z.unknown().optional() });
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
  tool_calls: z.array(z.object({ id: z.string().default(''), function: call })).nullish(),
  function_call: call.nullish(),
});

/** The conversations in a parsed file: it is one, or a list of them. */
const conversationsIn = (value: unknown): unknown[] =>
  Array.isArray(value) && valueAt(value[0], ['role']) === undefined ? value : [value];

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
  function_call: legacy,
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
  const blocks = (calls ?? (legacy ? [{ id: '', function: legacy }] : [])).map(({ id, function: called }) => ({
    type: 'toolCall' as const,
    id,
    name: called.name,
    arguments: Object(parseJson(called.arguments) ?? called.arguments) as Record<string, unknown>,
  }));
  return [
    assistantMessage(RECORDED_MODEL, {
      content: [...text, ...blocks],
      stopReason: blocks.length > 0 ? 'toolUse' : 'stop',
      timestamp: 0,
    }),
  ];
}

/** The messages of a list, which may be bare or under a key. */
function messagesIn(item: unknown, path: string, index: number): Message[] {
  const list = valueAt(item, ['messages']) ?? valueAt(item, ['traj']) ?? item;
  const { data, error } = z.array(openAiMessage).safeParse(list);
  if (data) return data.flatMap(fromOpenAi);
  const [place, ...field] = error.issues[0]?.path ?? [];
  const problem =
    place === undefined
      ? `${list === undefined ? 'is not JSON' : 'is no list of messages'}`
      : `has a wrong ${field.join('.') || 'shape'} in message ${Number(place) + 1}`;
  throw new ThreadkeepError(
    'NOT_A_TRANSCRIPT',
    `${path} is neither a pi transcript nor OpenAI-style lists of { role, content }: conversation ${index + 1} ${problem}.`,
  );
}

export function sampleConversation(): Conversation {
  const messages = sampleTurns().flatMap(({ message, steps }): Message[] => [
    { role: 'user', content: message.text, timestamp: 0 },
    ...steps.flatMap(({ response, results }) => [response, ...results]),
  ]);
  return { name: 'the bundled sample', branch: toBranch(messages) };
}

/** A pi transcript, or question sets and OpenAI-style message lists as JSON or as one JSON value to a line. */
export async function readConversations(path: string): Promise<Conversation[]> {
  const name = basename(path);
  const text = new TextDecoder().decode(
    await readFile(path).catch((error: unknown) =>
      Promise.reject(new ThreadkeepError('NOT_A_TRANSCRIPT', `Cannot read ${path}: ${messageOf(error)}.`)),
    ),
  );
  const lines = text.split('\n').filter((line) => line.trim());
  const isPi = lines
    .slice(0, 5)
    .map(parseJson)
    .some((record) => valueAt(record, ['type']) === 'session' || valueAt(record, ['message', 'role']));
  if (isPi) return [{ name, branch: (await openTranscript(path)).branch }];

  const items = conversationsIn(parseJson(text) ?? lines.map(parseJson));
  if (items.length === 0) throw new ThreadkeepError('NOTHING_TO_SCORE', `${path} holds no conversation.`);
  return items.map((item, index) => {
    const where = `Conversation ${index + 1} of ${path}`;
    const { messages, questions } = isLocomo(item)
      ? fromLocomo(item, where)
      : { messages: messagesIn(item, path, index), questions: questionsIn(item, where) };
    return { name: items.length > 1 ? `${name} #${index + 1}` : name, branch: toBranch(messages), questions };
  });
}
