import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Gateway } from './gateway.js';

const REFRESH_GAP_MS = 250;

export const GatewayContext = createContext<Gateway | undefined>(undefined);

export const useGateway = (): Gateway => useContext(GatewayContext)!;

/** Neither field is set while the first answer is awaited. */
export interface Loaded<Result> {
  data?: Result;
  error?: string;
}

/**
 * A method's result, asked for again after a reconnection and when the session `watch` changes (`*` is any).
 * The last result stays until the next arrives. With no `params`, nothing is asked.
 */
export function useCall<Result>(method: string, params: object | undefined, watch?: string): Loaded<Result> {
  const gateway = useGateway();
  const [loaded, setLoaded] = useState<Loaded<Result>>({});
  useEffect(() => {
    if (!params) return setLoaded({});
    let [isWanted, isBusy, isStale] = [true, false, false];
    async function refresh(): Promise<void> {
      isStale = true;
      if (isBusy) return;
      for (isBusy = true; isStale && isWanted; await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS))) {
        isStale = false;
        const next = await gateway.call<Result>(method, params).then(
          (data) => ({ data }),
          ({ message }: Error) => ({ error: message }),
        );
        if (isWanted) setLoaded(next);
      }
      isBusy = false;
    }
    void refresh();
    const stop = gateway.listen((event, payload) => {
      if (
        event === 'open' ||
        (event === 'sessions.changed' && ['*', (payload as { sessionKey: string }).sessionKey].includes(watch ?? ''))
      )
        void refresh();
    });
    return () => {
      isWanted = false;
      stop();
    };
  }, [gateway, method, JSON.stringify(params), watch]);
  return loaded;
}
