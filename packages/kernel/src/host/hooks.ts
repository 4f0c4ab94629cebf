import {
  type HookName,
  type HookSpec,
  type Host,
  isThreadkeepError,
  type Logger,
  messageOf,
  type Plugin,
  type TapOptions,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { inTime, isPlainObject } from '@threadkeep/util';
import { AsyncParallelHook, AsyncSeriesBailHook, AsyncSeriesHook, AsyncSeriesWaterfallHook } from 'tapable';

/** A hook's spec, with the extra guards that some of the kernel's own hooks have. */
export interface GuardedHookSpec extends HookSpec {
  /**
   * Makes a waterfall a filter that fails closed. A value with the field `refusal` skips the later taps, so that none
   * can undo it. A tap that returns `false`, `null` or `{}` may mean to refuse, so it fails with what is `expected`.
   */
  filter?: { refusal: string; expected: string };
  /** Wraps a tap, to check or record what it does. */
  wrapTap?(this: void, plugin: Plugin, tap: never, options?: TapOptions): unknown;
}

const KINDS = {
  waterfall: AsyncSeriesWaterfallHook,
  bail: AsyncSeriesBailHook,
  series: AsyncSeriesHook,
  parallel: AsyncParallelHook,
};
const STAGES = { pre: -1, post: 1, repair: 2, measure: 3 };
const TAP_TIMEOUT_MS = 30_000;

type AnyTap = (first: unknown, second: unknown) => unknown;

/** One plugin's function on one hook. */
export interface TapRecord extends TapOptions {
  plugin: string;
  hook: HookName;
  tap: AnyTap;
}

/** An arrow function returns its last expression, such as the map of `map.set(…)`. That must not pass for a result. */
function isResult(value: unknown, { resultFields }: HookSpec): boolean {
  return (
    isPlainObject(value) &&
    (resultFields?.some((field) => Object.hasOwn(value, field) && value[field] !== undefined) ?? true)
  );
}

function isUnclearVerdict(value: unknown): boolean {
  return value === null || isPlainObject(value) || (value !== undefined && typeof value !== 'object');
}

function guard(
  { plugin, hook, tap, timeoutMs = TAP_TIMEOUT_MS }: TapRecord,
  spec: GuardedHookSpec,
  log: Logger,
): AnyTap {
  const what = `Plugin "${plugin}" (hook ${hook})`;
  const { filter } = spec;
  return async (first, second) => {
    if (filter && filter.refusal in (first as object)) return undefined;
    try {
      const result = await inTime({ ms: timeoutMs, what }, tap(first, second));
      if (isResult(result, spec)) return result;
      if (filter && isUnclearVerdict(result)) throw new Error(`it must return ${filter.expected}`);
      return undefined;
    } catch (cause) {
      const error = isThreadkeepError(cause)
        ? cause
        : new ThreadkeepError('PLUGIN_FAILED', `${what} failed: ${messageOf(cause)}`, { cause });
      if (spec.failure === 'thrown') throw error;
      log.warn({ plugin, hook }, error.message);
      return undefined;
    }
  };
}

/** Builds fresh hooks from a list of taps, since tapable cannot remove one. */
export function buildHooks(
  specs: ReadonlyMap<string, HookSpec>,
  taps: readonly TapRecord[],
  log: Logger,
): Host['call'] {
  const hooks = new Map<string, AsyncSeriesBailHook<[unknown, unknown], unknown>>();
  for (const [name, spec] of specs) {
    const hook = new (KINDS[spec.kind] as typeof AsyncSeriesBailHook)<[unknown, unknown], unknown>(['first', 'second']);
    for (const record of taps.filter((tap) => tap.hook === name)) {
      const stage = record.order ? STAGES[record.order] : 0;
      hook.tapPromise({ name: record.plugin, stage }, guard(record, spec, log) as () => Promise<unknown>);
    }
    hooks.set(name, hook);
  }
  const call = (name: string, first: unknown, second: unknown): Promise<unknown> =>
    hooks.get(name)?.promise(first, second) ??
    Promise.reject(new ThreadkeepError('NO_HOOK', `No plugin declares the hook "${name}". List it under hooks.`));
  return call as Host['call'];
}
