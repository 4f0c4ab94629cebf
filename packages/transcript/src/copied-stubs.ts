import { isDeepStrictEqual } from 'node:util';
import { type Branch, type ModelRequest, ThreadkeepError, type ToolCall } from '@threadkeep/sdk';
import type { ContextItem } from './context.js';
import { textOf, toolCalls } from './messages.js';
import { outgoingItems } from './trims.js';

/** Stands for the middle of a file in the system prompt. */
export const MIDDLE_LEFT_OUT = '[The middle is left out. The file has all of it.]';

/** A note in brackets that says so, or the mark of an excerpt with the words on both sides of it. */
const CUT = /\[[^[\]\n]{0,80}(?:left out|cleared)[^[\]\n]{0,120}\]|.{12} \[…\] .{12}/gis;
/** The `read` tool ends a part of a file with this. */
const MORE_LINES = /\[\d+ more lines; continue with offset \d+\]/g;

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

/** Whether a text holds the place at which Threadkeep shortened something in the request. */
function holdsCut(text: string, items: readonly ContextItem[], { system, messages }: ModelRequest): boolean {
  if (text.includes(MIDDLE_LEFT_OUT) && system.includes(MIDDLE_LEFT_OUT)) return true;
  const isShown = (cut: string): boolean =>
    messages.some((message) => message.role !== 'assistant' && textOf(message).includes(cut));
  // Words that a user or a tool gave are data, however they look.
  const isGiven = (cut: string): boolean =>
    items.some(
      ({ message, whole = message, isWithheld }) =>
        !isWithheld && ['user', 'toolResult'].includes(whole.role) && textOf(whole).includes(cut),
    );
  return (
    (text.match(MORE_LINES) ?? []).some(isShown) || (text.match(CUT) ?? []).some((cut) => isShown(cut) && !isGiven(cut))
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
    textsIn(call.arguments).some((text) => holdsCut(text, items, request));
  if (isCopy)
    throw new ThreadkeepError(
      'COPIED_STUB',
      `The call of "${call.name}" was not run, because it copies text that was shortened to fit the context. Read the whole text again, in parts if it is long, and then make the call.`,
    );
}
