// Finds a client's messages in its session. Clients drop signatures and usage, and stored messages are already counted.
import { isDeepStrictEqual } from 'node:util';
import type { Message, Snapshot } from '@threadkeep/sdk';
import { history, toolCalls } from '@threadkeep/transcript';

function identityOf(message: Message | undefined): string {
  if (message?.role === 'toolResult') return `result\0${message.toolCallId}`;
  if (message?.role !== 'assistant' && message?.role !== 'user') return '';
  const { role, content } = message;
  const texts =
    typeof content === 'string' ? [content] : content.map((block) => (block.type === 'text' ? block.text : ''));
  return [role, texts.join(''), ...toolCalls(message).map(({ id }) => id)].join('\0');
}

/** What the client has changed, such as a result or a call's arguments, stays as the client has it. */
function merge(given: Message, stored: Message): Message {
  if (given.role !== 'assistant' || stored.role !== 'assistant')
    return 'content' in given && 'content' in stored && isDeepStrictEqual(given.content, stored.content)
      ? stored
      : given;
  const calls = toolCalls(given);
  const content = stored.content.map((block) => (block.type === 'toolCall' ? { ...block, ...calls.shift() } : block));
  return isDeepStrictEqual(content, stored.content) ? stored : { ...stored, content };
}

/** Each message in its stored form, if it has one. */
export function asStored(given: readonly Message[], { branch }: Snapshot): Message[] {
  const byIdentity = new Map<string, { message: Message; before: string }[]>();
  let before = '';
  for (const message of history(branch)) {
    const identity = identityOf(message);
    const alike = byIdentity.get(identity) ?? [];
    alike.push({ message, before });
    byIdentity.set(identity, alike);
    before = identity;
  }

  const identities = given.map(identityOf);
  const found = [...given];
  for (const [index, message] of [...given.entries()].reverse()) {
    const alike = byIdentity.get(identities[index] ?? '') ?? [];
    // Answers such as "Done." repeat, so the message before decides. Failing that, the latest is taken.
    const [stored] = alike.splice(alike.findLastIndex((each) => each.before === identities[index - 1]));
    if (stored) found[index] = merge(message, stored.message);
  }
  return found;
}
