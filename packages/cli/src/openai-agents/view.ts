// A view is what a filter has made of a session's items. It is compacted as they are, and has no summaries of its own.
import { isStep, keyOf } from './items.js';
import type { AgentItem } from './types.js';

type Items = readonly AgentItem[];

/** For each item of a view, the session's item that it shows. Undefined for one that the filter wrote. */
function sourcesOf(view: Items, items: Items): (AgentItem | undefined)[] {
  const keys = items.map(keyOf);
  let end = items.length;
  const sources = view.toReversed().map((item) => {
    const index = end > 0 ? keys.lastIndexOf(keyOf(item), end - 1) : -1;
    if (index >= 0) end = index;
    return items[index];
  });
  return sources.reverse();
}

/** Whether the filter took out a message, and not only tool calls and reasoning. */
export function hidesMessages(view: Items, items: Items): boolean {
  const shown = new Set(sourcesOf(view, items));
  return items.some((item) => item.role !== undefined && !shown.has(item));
}

/**
 * A view without what compaction took out of the session's items.
 * @param compacted The prompt that was made of `items`.
 * @param isHiding Whether the filter took out a message.
 */
export function compactView(view: Items, items: Items, compacted: Items, isHiding: boolean): AgentItem[] {
  const kept = new Set(compacted);
  const own = new Set(items);
  const trimmed = new Map(compacted.filter(isStep).map((item) => [keyOf(item), item]));
  const sources = sourcesOf(view, items);
  const rest = view.flatMap((item, index) => {
    const source = sources[index];
    const shown = !source || kept.has(source) ? item : trimmed.get(keyOf(item));
    return shown ? [shown] : [];
  });
  // The summary would tell the agent of the messages that are hidden from it.
  if (isHiding) return rest;
  const tail = compacted.findIndex((item) => own.has(item) || isStep(item));
  return [...compacted.slice(0, tail < 0 ? undefined : tail), ...rest];
}
