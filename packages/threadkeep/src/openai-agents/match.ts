// Finds the items of one run in the lists that the SDK and the model are given.
import {
  type AgentItem,
  isCall,
  isHosted,
  isInput,
  isResult,
  isStep,
  type Items,
  keyOf,
} from '@threadkeep/formats/openai-agents';

/** The SDK leaves a call without a result out of later prompts, with its reasoning. These always stay. */
export const isLasting = (item: AgentItem): boolean => item.role !== undefined || isResult(item) || isHosted(item);

export const startsWith = (items: Items, start: Items): boolean =>
  start.length <= items.length && start.every((item, index) => keyOf(item) === keyOf(items[index] ?? {}));

export const hasItem = (items: Items, item: AgentItem): boolean => {
  const key = keyOf(item);
  return items.some((each) => keyOf(each) === key);
};

/** Where the response that holds the item at `index` begins. */
const responseStart = (items: Items, index: number): number => items.slice(0, index).findLastIndex(isInput) + 1;

/** Where the app's messages that come just before `index` begin. */
const inputStart = (items: Items, index: number): number =>
  items.slice(0, index).findLastIndex((item) => !item.role || !isInput(item)) + 1;

/** How many items of a model's input stand for `history`, which it begins with. */
export function lengthOf(history: Items, input: Items): number {
  let lasting = history.filter(isLasting).length;
  let length = lasting === 0 ? 0 : input.findIndex((item) => isLasting(item) && --lasting === 0) + 1;
  for (const item of history.slice(history.findLastIndex(isLasting) + 1))
    if (keyOf(item) === keyOf(input[length] ?? {})) length++;
  return length;
}

/** Where `part` last occurs among `items`. Reasoning is not compared, since a filter may have left it out. */
export function spanOf(part: Items, items: Items): { start: number; length: number } | undefined {
  const isCompared = (item: AgentItem): boolean => item.role !== undefined || isStep(item);
  const wanted = part.filter(isCompared);
  const compared = items.filter(isCompared);
  const at = compared.findLastIndex((_, index) => startsWith(compared.slice(index, index + wanted.length), wanted));
  const [first, last] = [compared[at], compared[at + wanted.length - 1]];
  if (wanted.length === 0 || !first || !last) return undefined;
  const start = isInput(first) ? items.indexOf(first) : items.indexOf(compared[at - 1] ?? {}) + 1;
  return { start, length: items.indexOf(last) + 1 - start };
}

/** The items, then `added`. A run that is resumed may add again the steps with which the items end. */
export function joined(items: Items, added: Items): AgentItem[] {
  const last = items.at(-1);
  const repeated = last && isResult(last) ? added.findIndex((item) => keyOf(item) === keyOf(last)) + 1 : 0;
  const span = repeated > 0 ? spanOf(added.slice(0, repeated), items) : undefined;
  return [...items.slice(0, span && span.start + span.length === items.length ? span.start : undefined), ...added];
}

/** The items, with each call of `source` whose result they have alone. Runs that came before its approval dropped it. */
export function withMissingCalls(items: Items, source: Items): AgentItem[] {
  const present = new Set(items.filter(isCall).map(({ callId }) => callId));
  const missing = source.filter((item) => isCall(item) && !present.has(item.callId));
  return items.flatMap((item) => [...missing.filter(({ callId }) => isResult(item) && callId === item.callId), item]);
}

/** The tool steps that a view has and the run lacks. The run's input comes with them, if the run has no items yet. */
export function newSteps(view: Items, history: Items, own: Items): Items {
  const known = new Set([...history, ...own].map(keyOf));
  const first = view.findIndex((item) => isStep(item) && !known.has(keyOf(item)));
  if (first < 0) return [];
  if (isInput(view[first] ?? {})) return view.slice(first);
  const start = responseStart(view, first);
  // Once the run's input is known, any other message is one that a filter wrote.
  if (own.some(({ role }) => role === 'user')) return view.slice(start);
  const unanswered = history.slice(inputStart(history, history.length));
  const input = view.slice(inputStart(view, start), start).filter((item) => !hasItem(unanswered, item));
  return [...input, ...view.slice(start)];
}
