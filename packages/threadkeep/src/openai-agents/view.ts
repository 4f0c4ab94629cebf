// A view is what a filter has made of a run's items. It is compacted as they are.
import { type AgentItem, contentOf, isResult, isStep, type Items, keyOf } from '@threadkeep/formats/openai-agents';
import { hashOf } from '@threadkeep/util';
import { isLasting } from './match.js';

/** For each item of a view, the run's item that it shows. Undefined for one that the filter wrote. */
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

/** All that an item tells a model. Its key leaves out a tool's arguments and output. */
const wordsOf = (item: AgentItem): string => hashOf(keyOf(item), item.arguments ?? '', contentOf(item.output));

/** Whether the filter took out or changed a message or a tool step. A call without a result is the SDK's to leave out. */
export function hidesItems(view: Items, items: Items): boolean {
  const answered = new Set(items.filter(isResult).map(({ callId }) => callId));
  const told = items.filter((item) => isLasting(item) || (isStep(item) && answered.has(item.callId)));
  const shown = new Set(view.map(wordsOf));
  return told.some((item) => !shown.has(wordsOf(item)));
}

/**
 * A view without what compaction took out of the run's items.
 * @param compacted The prompt that was made of `items`.
 * @param condense Given for a view that hides something, of which the session's summary could tell.
 */
export async function compactView(
  view: Items,
  items: Items,
  compacted: Items,
  condense?: (items: Items) => Promise<Items>,
): Promise<AgentItem[]> {
  const [kept, own] = [new Set(compacted), new Set(items)];
  const trimmed = new Map(compacted.filter(isStep).map((item) => [keyOf(item), item]));
  const sources = sourcesOf(view, items);
  const rest: AgentItem[] = [];
  const left: AgentItem[] = [];
  for (const [index, item] of view.entries()) {
    const source = sources[index];
    const shorter = trimmed.get(keyOf(item));
    if (!source || kept.has(source)) rest.push(item);
    else if (!shorter) left.push(item);
    // A trim shows a part of the stored item, which the filter may have changed.
    else rest.push(wordsOf(item) === wordsOf(source) ? shorter : item);
  }
  if (condense) return [...(await condense(left)), ...rest];
  const tail = compacted.findIndex((item) => own.has(item) || isStep(item));
  return [...compacted.slice(0, tail < 0 ? undefined : tail), ...rest];
}
