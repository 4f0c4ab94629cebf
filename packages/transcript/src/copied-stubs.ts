import { isDeepStrictEqual } from 'node:util';
import { type Branch, type ModelRequest, ThreadkeepError, type ToolCall } from '@threadkeep/sdk';
import { leavesOf } from '@threadkeep/util';
import type { ContextItem } from './context.js';
import { textOf, toolCalls } from './messages.js';
import { outgoingItems, shapeOf, shortId } from './trims.js';

/** Stands for the middle of a file in the system prompt. */
export const MIDDLE_LEFT_OUT = '[The middle is left out. The file has all of it.]';

/** Stands for the middle of a long quotation. */
export const SHORTENED = ' [… shortened …] ';

/** Besides stubs, the notes that stand for what a request does not show, and the tags that a quotation defuses. A user's text may have the same words. */
const REQUEST_NOTES =
  /\[(?:\d+ characters left out to fit the context|image left out|Left out\.|The middle is left out\. The file has all of it\.|… shortened …|cut here|credential)\]|&lt;\/?(?:user|assistant|tool-result|event|history|notes|appendix|pinned|recalled|later-call)\b/g;
/** The notes with which the bundled tools end a result that is only a part. They are stored with it. */
const TOOL_NOTES =
  /\[(?:\d+ more lines; continue with offset \d+|Shortened from \d+ characters|… the middle of this result is left out …)\]/g;

/** A stub that is shorter than this, such as "…", could be anyone's words. */
const LEAST_STUB_CHARS = 8;

/** What gives away a copy of an item's stub: its whole text, or its id. The names in it are the user's data. */
function wordsOfStub(item: ContextItem): string[] {
  const shape = shapeOf(item);
  if (!('text' in shape) || shape.text.length < LEAST_STUB_CHARS) return [];
  return shape.show === 'stub' ? [shape.text, shortId(item.entry.id)] : [shape.text];
}

/** Whether the call is an earlier one as its mask shows it. If the tool says that it needs none of the missing arguments, the call stands on its own. */
function repeatsMasked(call: ToolCall, { message, whole = message }: ContextItem, { tools }: ModelRequest): boolean {
  const schema = tools.find(({ name }) => name === call.name)?.parameters;
  const { properties = {}, required = [] } = (schema ?? {}) as { properties?: object; required?: string[] };
  const isNeeded = (name: string): boolean => required.includes(name) || !(name in properties);
  const made = toolCalls(whole);
  return toolCalls(message).some(({ name, arguments: shown }, index) => {
    const missing = Object.keys(made[index]?.arguments ?? {}).filter((each) => !(each in shown));
    return name === call.name && isDeepStrictEqual(shown, call.arguments) && missing.some(isNeeded);
  });
}

/** Whether a text holds a note by which Threadkeep marks something in the request as shortened. */
function holdsNote(text: string, items: readonly ContextItem[], { system, messages }: ModelRequest): boolean {
  const isShown = (note: string): boolean =>
    system.includes(note) || messages.some((message) => textOf(message).includes(note));
  const isInResult = (note: string): boolean =>
    messages.some((message) => message.role === 'toolResult' && textOf(message).includes(note));
  const isGiven = (note: string): boolean =>
    items.some(
      ({ message, whole = message, isWithheld }) =>
        !isWithheld && ['user', 'toolResult'].includes(whole.role) && textOf(whole).includes(note),
    );
  const stubs = items.flatMap(wordsOfStub).filter((words) => text.includes(words));
  const notes = [...(text.match(REQUEST_NOTES) ?? []), ...stubs];
  return (text.match(TOOL_NOTES) ?? []).some(isInResult) || notes.some((note) => isShown(note) && !isGiven(note));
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
    items.some((item) => item.trim && !item.isWithheld && repeatsMasked(call, item, request)) ||
    leavesOf(call.arguments).some((text) => typeof text === 'string' && holdsNote(text, items, request));
  if (isCopy)
    throw new ThreadkeepError(
      'COPIED_STUB',
      `The call of "${call.name}" was not run, because it copies text that was shortened to fit the context. Read the whole text again, in parts if it is long, and then make the call.`,
    );
}
