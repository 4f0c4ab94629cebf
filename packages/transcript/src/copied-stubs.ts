import { isDeepStrictEqual } from 'node:util';
import { type Branch, ThreadkeepError, type ToolCall } from '@threadkeep/sdk';
import type { ContextItem } from './context.js';
import { textOf, toolCalls } from './messages.js';
import { outgoingItems } from './trims.js';

/** Every note that stands for shortened text is in brackets, and says so in one of these ways. */
const NOTE = /\[[^[\]\n]{0,80}(?:left out|cleared)[^[\]\n]{0,120}\]/gi;

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Whether the call is an earlier one as its mask shows it, without the long arguments. */
function repeatsMasked(call: ToolCall, { message, whole = message }: ContextItem): boolean {
  const made = toolCalls(whole);
  return toolCalls(message).some(
    ({ name, arguments: shown }, index) =>
      name === call.name &&
      isDeepStrictEqual(shown, call.arguments) &&
      !isDeepStrictEqual(shown, made[index]?.arguments),
  );
}

/**
 * Fails with `COPIED_STUB` if a tool call passes on a shortened form of something in the context, as when a model
 * writes back a file that it was shown only in part. The tool must then not run.
 * @param system A system prompt that Threadkeep wrote, in which long files are shortened.
 */
export function checkNotCopied(call: ToolCall, branch: Branch, system: string = ''): void {
  // The recall tools are how a stub is opened.
  if (call.name.startsWith('recall_')) return;
  const shortened = outgoingItems(branch).filter(({ message, whole }) => whole !== undefined && whole !== message);
  const notes = textsIn(call.arguments).flatMap((text) => text.match(NOTE) ?? []);
  // A note that the original has too is the user's data.
  const isOurs = ({ message, whole = message }: ContextItem): boolean =>
    notes.some((note) => textOf(message).includes(note) && !textOf(whole).includes(note));
  const isFromSystem = notes.some((note) => system.includes(note));
  if (isFromSystem || shortened.some((item) => isOurs(item) || repeatsMasked(call, item)))
    throw new ThreadkeepError(
      'COPIED_STUB',
      `The call of "${call.name}" was not run, because it copies text that was shortened to fit the context. Read the whole text again, in parts if it is long, and then make the call.`,
    );
}
