interface CallDelta {
  index: number;
  id?: string;
  function: { name?: string; arguments: string };
}

export interface CompletionChunk {
  choices?: { delta: { tool_calls?: CallDelta[] } & Record<string, unknown>; finish_reason: string | null }[];
  usage?: unknown;
}

/** The chat completion that these chunks add up to. */
export function wholeCompletion(chunks: readonly CompletionChunk[]): object {
  const choices = chunks.flatMap((chunk) => chunk.choices ?? []);
  const texts: Record<string, string> = {};
  const calls: { id?: string; type: 'function'; function: CallDelta['function'] }[] = [];
  for (const { tool_calls: callDeltas = [], ...fields } of choices.map(({ delta }) => delta)) {
    for (const [name, piece] of Object.entries(fields))
      if (typeof piece === 'string') texts[name] = (texts[name] ?? '') + piece;
    for (const { index, id, function: called } of callDeltas) {
      calls[index] ??= { id, type: 'function', function: { name: called.name, arguments: '' } };
      calls[index].function.arguments += called.arguments;
    }
  }
  const message = calls.length > 0 ? { ...texts, content: texts.content || null, tool_calls: calls } : texts;
  const choice = { index: 0, message, finish_reason: choices.at(-1)?.finish_reason };
  return { ...chunks[0], object: 'chat.completion', choices: [choice], usage: chunks.at(-1)?.usage };
}
