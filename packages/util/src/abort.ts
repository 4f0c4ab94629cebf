import { ThreadkeepError } from '@threadkeep/sdk';

/** Settles as `work` does, or rejects as soon as `signal` aborts, even if the work ignores it. */
export function untilAborted<Result>(work: Result | Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise<Result>((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    void Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The result of `work`, or nothing once `ms` have passed. The work goes on. */
export function within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  if (ms === Infinity) return work;
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), Math.max(0, ms))));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Timers fire at once when given more than this. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

/** A time limit on one piece of work. */
export interface Deadline {
  /** `Infinity` for work that bounds itself. */
  ms: number;
  /** Names the work in the `TIMEOUT` error. */
  what: string;
  /** Ends the work early. */
  signal?: AbortSignal;
}

function startTimer({ ms, what }: Deadline, expire: (error: Error) => void): NodeJS.Timeout {
  return setTimeout(
    () => expire(new ThreadkeepError('TIMEOUT', `${what} did not finish within ${ms / 1000} s.`)),
    Math.min(ms, LONGEST_TIMER_MS),
  );
}

/** Stops waiting at the deadline, for work that takes no signal. It costs far less than `withDeadline`. */
export function inTime<Result>(
  deadline: Omit<Deadline, 'signal'>,
  work: Result | Promise<Result>,
): Result | Promise<Result> {
  if (!(work instanceof Promise)) return work;
  return new Promise<Result>((resolve, reject) => {
    const timer = startTimer(deadline, reject);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Runs `work` with a signal that aborts at the deadline, and stops waiting for it then. */
export async function withDeadline<Result>(
  { ms, what, signal }: Deadline,
  work: (signal: AbortSignal) => Result | Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const forward = (): void => controller.abort(signal?.reason);
  const timer = startTimer({ ms, what }, (error) => controller.abort(error));
  signal?.addEventListener('abort', forward, { once: true });
  try {
    return await untilAborted(work(controller.signal), controller.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', forward);
  }
}
