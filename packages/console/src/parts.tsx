import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { count } from './format.js';
import type { Loaded } from './use-call.js';

const OUTCOME_MS = 6000;

export function Problem({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <p class="problem" role="alert">
      {children}
    </p>
  );
}

/** A result, or that it is on its way, or why there is none. */
export function Awaited<Result>({
  loaded,
  children,
}: {
  loaded: Loaded<Result>;
  children: (data: Result) => ComponentChildren;
}): JSX.Element {
  if (loaded.error) return <Problem>{loaded.error}</Problem>;
  return loaded.data ? (
    <>{children(loaded.data)}</>
  ) : (
    <p class="quiet" role="status">
      Loading…
    </p>
  );
}

export function Gauge({
  tokens,
  window,
  isEstimate,
}: {
  tokens?: number | null;
  window?: number | null;
  isEstimate?: boolean;
}): JSX.Element {
  if (typeof tokens !== 'number' || !window) return <span class="quiet">No size yet</span>;
  return (
    <span class="gauge">
      <meter
        aria-label="Context used"
        max={window}
        low={0.6 * window}
        high={0.85 * window}
        optimum={0}
        value={tokens}
      />
      <span>
        {isEstimate && '~'}
        {count(tokens)} of {count(window)}
      </span>
    </span>
  );
}

interface ActionProps {
  label: string;
  /** Asked before anything is done. */
  question?: string;
  /** Resolves to a line that says what came of it. */
  run(this: void): Promise<string>;
}

/** A button for something that changes a session. */
export function Action({ label, question, run }: ActionProps): JSX.Element {
  const [state, setState] = useState<{ isBusy?: boolean; done?: string; error?: string }>({});
  useEffect(() => {
    const timer = state.done && setTimeout(() => setState({}), OUTCOME_MS);
    return () => clearTimeout(timer);
  }, [state]);
  function press(): void {
    if (state.isBusy || (question && !confirm(question))) return;
    setState({ isBusy: true });
    run().then(
      (done) => setState({ done }),
      ({ message }: Error) => setState({ error: message }),
    );
  }
  return (
    <>
      <button type="button" aria-disabled={state.isBusy} onClick={press}>
        {label}
        {state.isBusy && '…'}
      </button>
      <span class={state.error ? 'outcome failed' : 'outcome quiet'} role="status">
        {state.error ?? state.done}
      </span>
    </>
  );
}
