import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { keep, recall } from './address.js';
import { count } from './format.js';
import type { Loaded } from './use-call.js';

interface Children {
  children: ComponentChildren;
}

export function Problem({ children }: Children): JSX.Element {
  return (
    <p class="problem" role="alert">
      {children}
    </p>
  );
}

export function Button(props: Children & { onClick(this: void): void }): JSX.Element {
  return <button type="button" {...props} />;
}

export function Badge({ tone = '', children }: Children & { tone?: '' | 'warn' | 'bad' | 'good' }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Stat({ name, children }: Children & { name: string }): JSX.Element {
  return (
    <div class="stat">
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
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
    <p class="empty" role="status">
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
  if (typeof tokens !== 'number' || !window) return <span class="quiet gauge">No size yet</span>;
  return (
    <span class="gauge" title="Tokens in the context, of the model’s window">
      <meter aria-label="Context used" max={window} low={0.7 * window} high={0.9 * window} optimum={0} value={tokens} />
      <span>
        {isEstimate && '~'}
        {count(tokens)} of {count(window)}
      </span>
    </span>
  );
}

/** A view that scrolls, and comes back to where it was left once its content is there. */
export function Scrolled({ label, isReady, children }: Children & { label: string; isReady: boolean }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const restored = useRef('');
  const name = `scroll:${location.hash}`;
  useLayoutEffect(() => {
    if (!isReady || restored.current === name) return;
    restored.current = name;
    const top = recall<number>(name);
    if (top !== undefined) box.current?.scrollTo(0, top);
  }, [name, isReady]);
  return (
    <div
      ref={box}
      class="scrolled"
      role="region"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget }) => restored.current === name && keep(name, currentTarget.scrollTop || undefined)}
    >
      <div class="page">{children}</div>
    </div>
  );
}

/** Each option is its value, and then its text. */
type Options = readonly (readonly [string, string])[];

export const AGES: Options = [
  ['', 'Any time'],
  ['60', 'Last hour'],
  ['1440', 'Last day'],
  ['10080', 'Last week'],
];

interface ChoiceProps {
  label: string;
  options: Options;
  value?: string;
  onChange(this: void, value: string): void;
}

export function Choice({ label, options, value = '', onChange }: ChoiceProps): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}
