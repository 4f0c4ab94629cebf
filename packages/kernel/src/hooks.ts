import {
  type HookName,
  type HookResult,
  type Hooks,
  isThreadkeepError,
  type Logger,
  messageOf,
  type TapOptions,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { inTime } from '@threadkeep/util';
import { AsyncParallelHook, AsyncSeriesBailHook, AsyncSeriesHook, AsyncSeriesWaterfallHook } from 'tapable';

/** How each hook combines its taps, and whether a tap's failure reaches the caller or only the log. */
const HOOKS = {
  routeSession: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  openSession: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  beforeTurn: { Hook: AsyncSeriesBailHook, failure: 'thrown' },
  prepareContext: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  recoverTurn: { Hook: AsyncSeriesBailHook, failure: 'logged' },
  filterDelivery: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  afterTurn: { Hook: AsyncSeriesHook, failure: 'logged' },
  beforeCompact: { Hook: AsyncSeriesBailHook, failure: 'logged' },
  planSummary: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  planMaintenance: { Hook: AsyncSeriesWaterfallHook, failure: 'thrown' },
  event: { Hook: AsyncParallelHook, failure: 'logged' },
} as const satisfies Record<HookName, unknown>;

export const HOOK_NAMES = Object.keys(HOOKS) as HookName[];

const STAGES = { pre: -1, post: 1 };
const TAP_TIMEOUT_MS = 30_000;

/** One plugin's function on one hook. */
export interface TapRecord extends TapOptions {
  plugin: string;
  hook: HookName;
  tap: (first: unknown, second: unknown) => unknown;
}

type Outcome<Name extends HookName> = (typeof HOOKS)[Name]['Hook'] extends typeof AsyncSeriesWaterfallHook
  ? HookResult<Name>
  : HookResult<Name> | undefined;

export type CallHook = <Name extends HookName>(hook: Name, ...args: Parameters<Hooks[Name]>) => Promise<Outcome<Name>>;

function guard(
  { plugin, hook, tap, timeoutMs = TAP_TIMEOUT_MS }: TapRecord,
  log: Logger,
): (first: unknown, second: unknown) => Promise<unknown> {
  const what = `Plugin "${plugin}" (hook ${hook})`;
  return async (first, second) => {
    // No later tap may bring back what an earlier one withheld.
    if (hook === 'filterDelivery' && 'withheld' in (first as object)) return undefined;
    try {
      const result = await inTime({ ms: timeoutMs, what }, tap(first, second));
      // tapable would take null or false for a result.
      if (hook === 'filterDelivery' && result !== undefined && (typeof result !== 'object' || !result)) {
        throw new Error('it must return a delivery, { withheld } or nothing');
      }
      return typeof result === 'object' && result ? result : undefined;
    } catch (cause) {
      const error = isThreadkeepError(cause)
        ? cause
        : new ThreadkeepError('PLUGIN_FAILED', `${what} failed: ${messageOf(cause)}`, { cause });
      if (HOOKS[hook].failure === 'thrown') throw error;
      log.warn({ plugin, hook }, error.message);
      return undefined;
    }
  };
}

/** Builds fresh hooks from a list of taps, since tapable cannot remove one. */
export function buildHooks(taps: readonly TapRecord[], log: Logger): CallHook {
  const built = HOOK_NAMES.map((name) => {
    const hook = new (HOOKS[name].Hook as typeof AsyncSeriesBailHook)<[unknown, unknown], unknown>(['first', 'second']);
    for (const record of taps.filter((tap) => tap.hook === name)) {
      hook.tapPromise({ name: record.plugin, stage: record.order ? STAGES[record.order] : 0 }, guard(record, log));
    }
    return [name, hook] as const;
  });
  const hooks = new Map(built);
  return ((name: HookName, first: unknown, second: unknown) => hooks.get(name)?.promise(first, second)) as CallHook;
}
