// What the agent has just fetched again: with a tool of its own, or by opening a stub.
import type { View, ViewEntry } from '@threadkeep/sdk';
import { shortId } from '@threadkeep/transcript';
import { withOpenings } from './account.js';
import { fingerprintOf, isAlike, withPin } from './rereads.js';
import type { ToolUse } from './roles.js';
import { carriedStateIn, type RowState } from './state.js';
import { isStub } from './stubs.js';

/** A smaller result costs less to fetch again than to remember. */
const LEAST_PIN_TOKENS = 100;

/** The entries that have just brought back something that was hidden or summarised. */
function rereadsIn({ entries, carried, readTool }: View, uses: readonly ToolUse[], { pins }: RowState): ViewEntry[] {
  const isNew = ({ id }: ViewEntry): boolean => !pins.some((pin) => pin.id === id);
  const unread = entries.findLastIndex(({ message }) => message.role === 'assistant');
  function isReread(use: ToolUse): boolean {
    if (use.call.name === readTool) return true;
    if ((entries[use.resultAt]?.tokens ?? 0) < LEAST_PIN_TOKENS) return false;
    const print = fingerprintOf(use.result, use);
    const copies: ViewEntry[] = [];
    for (const earlier of uses) {
      for (const at of [earlier.callAt, earlier.resultAt]) {
        const entry = entries[at];
        if (entry && at < unread && isAlike(fingerprintOf(entry.message, earlier), print)) copies.push(entry);
      }
    }
    return copies.length > 0 ? copies.every(isStub) : carriedStateIn(carried).gone.some((each) => isAlike(each, print));
  }
  const fetched = uses
    .filter((use) => use.resultAt > unread && isReread(use))
    .flatMap(({ resultAt }) => entries[resultAt] ?? []);
  return fetched.filter(isNew);
}

/** No tool returns an image or a file as it was, so one that the agent opens is shown again in its place. */
function openedFiles({ entries, readTool }: View, uses: readonly ToolUse[]): ViewEntry[] {
  const last = uses.at(-1)?.resultAt === entries.length - 1 ? uses.at(-1)?.callAt : undefined;
  const ids = uses.flatMap(({ call, callAt }) => (callAt === last && call.name === readTool ? call.arguments.id : []));
  const hasFiles = ({ message }: ViewEntry): boolean =>
    message.role === 'toolResult' && message.content.some((block) => block.type === 'image' || block.file);
  return ids.length > 0
    ? entries.filter((entry) => isStub(entry) && hasFiles(entry) && ids.includes(shortId(entry.id)))
    : [];
}

/** The entries that a tool which the caller never saw has shown again in their place. */
export const openedInPlace = ({ entries, readTool }: View): ViewEntry[] =>
  entries.filter(({ chosenBy, shape }) => chosenBy && chosenBy === readTool && shape.show === 'whole');

/** Counts and pins all that was fetched again. `toShow` is what must be shown in its place. */
export function noteFetched(
  view: View,
  uses: readonly ToolUse[],
  before: RowState,
): { state: RowState; toShow: ViewEntry[] } {
  const toShow = openedFiles(view, uses);
  const unseen = openedInPlace(view).filter(({ id }) => !before.opened.includes(id));
  const rereads = [...rereadsIn(view, uses, before), ...toShow, ...unseen];
  let { pins } = before;
  for (const { id, message, tokens } of rereads) {
    const use = uses.find(({ result }) => result === message);
    pins = withPin(pins, { id, tokens, print: fingerprintOf(message, use) }, before.steps);
  }
  const billed = unseen.length > 0 ? withOpenings(before, unseen, view) : before;
  return { state: { ...billed, pins, rereads: before.rereads + rereads.length }, toShow };
}
