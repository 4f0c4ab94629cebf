import { isDeepStrictEqual } from 'node:util';
import { type Branch, type ModelRequest, ThreadkeepError, type ToolCall } from '@threadkeep/sdk';
import type { ContextItem } from './context.js';
import { textOf, toolCalls } from './messages.js';
import { outgoingItems } from './trims.js';

/** Stands for the middle of a file in the system prompt. */
export const MIDDLE_LEFT_OUT = '[The middle is left out. The file has all of it.]';

/** Stands for the middle of a long quotation. */
export const SHORTENED = ' [… shortened …] ';

/** The notes that stand for what a request does not show. A user's text may have the same words. */
const REQUEST_NOTES =
  /\[(?:\d+ characters left out to fit the context|image left out|Left out(?: to save room\.|\.[^\]\n]{0,80})|An old tool result was cleared\.|A message is left out here[^\]\n]{0,80}|The middle is left out\. The file has all of it\.|… shortened …)\]/g;
/** The notes with which the bundled tools end a result that is only a part. They are stored with it. */
const TOOL_NOTES =
  /\[(?:\d+ more lines; continue with offset \d+|Shortened from \d+ characters|… the middle of this result is left out …)\]/g;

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

/** Whether a text holds a note by which Threadkeep marks something in the request as shortened. */
function holdsNote(text: string, items: readonly ContextItem[], { system, messages }: ModelRequest): boolean {
  const isShown = (note: string): boolean =>
    system.includes(note) || messages.some((message) => textOf(message).includes(note));
  const isGiven = (note: string): boolean =>
    items.some(
      ({ message, whole = message, isWithheld }) =>
        !isWithheld && ['user', 'toolResult'].includes(whole.role) && textOf(whole).includes(note),
    );
  return (
    (text.match(TOOL_NOTES) ?? []).some(isShown) ||
    (text.match(REQUEST_NOTES) ?? []).some((note) => isShown(note) && !isGiven(note))
  );
}

/**
 * Fails with `COPIED_STUB` if a tool call passes on a shortened form of something in the request that it answers,
 * as when a model writes back a file that it was shown only in part. The tool must then not run.
 */
export function checkNotCopied(call: ToolCall, branch: Branch, request: ModelRequest): void {
  // The recall tools are how a stub is opened.
  if (call.name.startsWith('recall_')) return;
  const items = outgoingItems(branch);
  const isCopy =
    items.some((item) => item.isMasked && repeatsMasked(call, item)) ||
    textsIn(call.arguments).some((text) => holdsNote(text, items, request));
  if (isCopy)
    throw new ThreadkeepError(
      'COPIED_STUB',
      `The call of "${call.name}" was not run, because it copies text that was shortened to fit the context. Read the whole text again, in parts if it is long, and then make the call.`,
    );
}
