// The SDK tells a session nothing of a run that fails, and an app may make a session object for each run.
// So the objects of one process share where the items of an unfinished run begin.
import { hashOf } from '@threadkeep/util';
import { keyOf } from './items.js';
import type { AgentItem } from './types.js';

type Items = readonly AgentItem[];

/** A run whose items are stored, and which the SDK has not added. */
export interface OpenRun {
  start: number;
  owner: WeakRef<{ add(items: Items): Promise<void> }>;
}

const MAX_RUNS = 10_000;
const runs = new Map<string, OpenRun & { mark: string }>();

const markOf = (items: Items): string => hashOf([items.length, ...items.slice(-3).map(keyOf)]);

/** Notes a session's items. If none comes after `run.start`, it has no open run. */
export function noteRun(key: string, items: Items, run: OpenRun): void {
  runs.delete(key);
  if (run.start < items.length) runs.set(key, { ...run, mark: markOf(items) });
  const [oldest = ''] = runs.keys();
  if (runs.size > MAX_RUNS) runs.delete(oldest);
}

/** The open run, if the session still holds what that run left. */
export function openRun(key: string, items: Items): OpenRun | undefined {
  const run = runs.get(key);
  return run && run.mark === markOf(items) ? run : undefined;
}
