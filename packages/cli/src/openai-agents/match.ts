// Finds the items of one run in the lists that the SDK and the model are given.
import { isInput, isStep, keyOf } from './items.js';
import type { AgentItem } from './types.js';

type Items = readonly AgentItem[];

export const startsWith = (keys: readonly string[], start: readonly string[]): boolean =>
  start.every((key, index) => key === keys[index]);

/** Where the response that holds the item at `index` begins. */
const responseStart = (items: Items, index: number): number => items.slice(0, index).findLastIndex(isInput) + 1;

/** Where the app's messages that come just before `index` begin. */
const inputStart = (items: Items, index: number): number =>
  items.slice(0, index).findLastIndex((item) => !item.role || !isInput(item)) + 1;

/** Where `added` begins among `stored`, or -1. A filter may have hidden or changed some of it for the model. */
export function startOf(added: Items, stored: Items): number {
  const [keys, known] = [added.map(keyOf), stored.map(keyOf)];
  const whole = known.findIndex((_, start) => startsWith(keys, known.slice(start, start + keys.length)));
  if (whole >= 0) return whole;
  const step = stored.findIndex((item) => isStep(item) && keys.includes(keyOf(item)));
  const first = known.lastIndexOf(keys[0] ?? '', step);
  return first >= 0 || step < 0 ? first : inputStart(stored, responseStart(stored, step));
}

/**
 * The tool steps that a view has and `items` lack. The run's input comes with them, if no call has stored it.
 * @param runStart Where the items that the SDK has not added begin.
 */
export function newSteps(view: Items, items: Items, runStart: number): Items {
  const known = new Set(items.map(keyOf));
  const first = view.findIndex((item) => isStep(item) && !known.has(keyOf(item)));
  if (first < 0) return [];
  if (isInput(view[first] ?? {})) return view.slice(first);
  const start = responseStart(view, first);
  const recent = new Set(items.slice(Math.min(runStart, inputStart(items, items.length))).map(keyOf));
  const input = view.slice(inputStart(view, start), start).filter((item) => !recent.has(keyOf(item)));
  // Once the run's input is stored, any other message is one that a filter wrote.
  const hasInput = items.slice(runStart).some((item) => item.role === 'user') && !items.slice(runStart).some(isStep);
  return [...(hasInput ? [] : input), ...view.slice(start)];
}
