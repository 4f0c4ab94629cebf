import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { type Gateway, isOutage } from './gateway.js';

const REFRESH_GAP_MS = 100;
/** Polling takes at most about this share of the gateway's time. */
const POLLING_SHARE = 0.1;

export const GatewayContext = createContext<Gateway | undefined>(undefined);

export const useGateway = (): Gateway => useContext(GatewayContext)!;

/** Neither `data` nor `error` is set while the first answer is awaited. */
export interface Loaded<Result> {
  data?: Result;
  error?: string;
  /** Whether it answers the present parameters. */
  isCurrent: boolean;
  refresh(this: void): void;
}

/** When to ask again, besides after a reconnection. */
interface Freshness {
  /** When this session changes; `*` is any. */
  watch?: string;
  /** Only for these kinds of change. */
  reasons?: readonly string[];
  /** At this interval, while the page is visible, for what no event announces. */
  pollMs?: number;
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * A method's result. The last one stays until the next arrives, and through an outage. With no `params`, or if no
 * plugin offers the method, nothing is asked.
 */
export function useCall<Result>(
  method: string,
  params: object | undefined,
  { watch, reasons, pollMs }: Freshness = {},
): Loaded<Result> {
  const gateway = useGateway();
  const asked = gateway.methods.includes(method) ? JSON.stringify(params) : undefined;
  const [answer, setAnswer] = useState<{ data?: Result; error?: string; asked?: string }>({});
  const latest = useRef({ refresh(): void {}, tookMs: 0, endedAt: 0, isBusy: false }).current;

  useEffect(() => {
    if (asked === undefined) return setAnswer({});
    let [isWanted, isBusy, isStale] = [true, false, false];
    async function refresh(): Promise<void> {
      isStale = true;
      if (isBusy) return;
      for (isBusy = true; isStale && isWanted; await pause(REFRESH_GAP_MS + latest.tookMs)) {
        isStale = false;
        const startedAt = performance.now();
        latest.isBusy = true;
        const next = await gateway.call<Result>(method, params).then(
          (data) => ({ data }),
          (error: Error) => (isOutage(error) ? undefined : { error: error.message }),
        );
        const endedAt = performance.now();
        Object.assign(latest, { isBusy: false, endedAt, tookMs: Math.min(endedAt - startedAt, 1000) });
        if (isWanted && next) setAnswer({ ...next, asked });
      }
      isBusy = false;
    }
    latest.refresh = () => void refresh();
    latest.refresh();
    const stop = gateway.listen((event, payload) => {
      const { sessionKey, reason = '' } = payload as { sessionKey?: string; reason?: string };
      const isWatched = event === 'sessions.changed' && watch !== undefined && ['*', sessionKey].includes(watch);
      if (event === 'open' || (isWatched && (reasons?.includes(reason) ?? true))) latest.refresh();
    });
    return () => {
      isWanted = false;
      stop();
    };
  }, [gateway, method, asked, watch]);

  useEffect(() => {
    if (!pollMs) return undefined;
    const isRested = (): boolean =>
      !latest.isBusy && performance.now() - latest.endedAt > latest.tookMs / POLLING_SHARE;
    const timer = setInterval(() => !document.hidden && isRested() && latest.refresh(), pollMs);
    return () => clearInterval(timer);
  }, [pollMs]);

  const isMissing = params !== undefined && asked === undefined;
  const error = isMissing ? `This needs "${method}", which no loaded plugin offers.` : answer.error;
  return { data: answer.data, error, isCurrent: answer.asked === asked, refresh: () => latest.refresh() };
}
