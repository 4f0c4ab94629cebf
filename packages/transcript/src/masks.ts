import type { AssistantMessage, ToolCall } from '@threadkeep/sdk';

/** A path or a command is shorter than this, and says what the call did. */
const LONGEST_ARGUMENT_CHARS = 200;

function hasLongText(value: unknown): boolean {
  if (typeof value === 'string') return value.length > LONGEST_ARGUMENT_CHARS;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongText);
}

/**
 * The message without the arguments of its calls that hold a long text, and with a line that names them and ends
 * in `stub`. An argument is whole or absent: a model copies earlier calls, and a tool would take a stub for data.
 */
export function maskArguments(message: AssistantMessage, stub: string): AssistantMessage {
  const missing: string[] = [];
  const masked = (call: ToolCall): ToolCall => {
    const given = Object.entries(call.arguments ?? {});
    for (const [name, value] of given) if (hasLongText(value)) missing.push(`${call.name}.${name}`);
    return { ...call, arguments: Object.fromEntries(given.filter(([, value]) => !hasLongText(value))) };
  };
  // Thinking stays, since some providers need it back with each call. Repair drops it where its signature is stale.
  const others = message.content.filter((block) => block.type !== 'toolCall');
  const calls = message.content.filter((block) => block.type === 'toolCall').map(masked);
  const note = {
    type: 'text' as const,
    text: `Given, but not shown below: ${[...new Set(missing)].join(', ')}. ${stub}`,
  };
  return { ...message, content: missing.length > 0 ? [...others, note, ...calls] : [...others, ...calls] };
}
