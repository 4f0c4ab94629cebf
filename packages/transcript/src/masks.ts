import type { AssistantMessage } from '@threadkeep/sdk';
import { sliceText } from './text.js';

/** A path or a command is shorter than this, and says what the call did. */
const LONGEST_ARGUMENT_CHARS = 200;
const KEPT_ARGUMENT_CHARS = 60;

/** The message with each long text in its tool calls' arguments cut short. The first of them ends in `stub`. */
export function maskArguments(message: AssistantMessage, stub: string): AssistantMessage {
  let note = ` ${stub}`;
  const shorten = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'string' || value.length <= LONGEST_ARGUMENT_CHARS) return value;
    const shortened = `${sliceText(value, 0, KEPT_ARGUMENT_CHARS)}…${note}`;
    note = '';
    return shortened;
  };
  // Thinking is signed for the calls as they were, and no provider needs it for a finished one.
  const content = message.content
    .filter((block) => block.type !== 'thinking')
    .map((block) =>
      block.type === 'toolCall'
        ? { ...block, arguments: JSON.parse(JSON.stringify(block.arguments ?? {}, shorten)) }
        : block,
    );
  return { ...message, content };
}
