import type { Budget } from '@threadkeep/sdk';
import type { Point, Status, Timeline } from '@threadkeep/session-methods';
import type { UsageReport } from '@threadkeep/usage';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { billOf, cachedShare } from '../costs.js';
import { count, counted, short, when } from '../format.js';
import { Choice, Problem, Stat } from '../parts.js';
import { type Loaded, useCall } from '../use-call.js';
import type { Shown, Target } from './place.js';

const HEIGHT = 160;
/** A click this near to a compaction means that compaction, however many answers are nearer. */
const SNAP_PX = 10;
const BOTH_DATES_PX = 340;
const MARGIN = { left: 42, right: 10, top: 8, bottom: 22 };

interface PlotProps {
  timeline: Timeline;
  budget?: Budget;
  flushThreshold?: number;
  /** Shows the conversation at this item. */
  onPick(this: void, target: Target): void;
}

/** The context's size at each answer. Answers are evenly spaced, since a chat's clock time is mostly silence. */
function Plot({
  timeline: { points, compactions, flushes, items, isEstimated },
  budget,
  flushThreshold,
  onPick,
}: PlotProps): JSX.Element {
  const frame = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(0);
  const [hovered, setHovered] = useState<Point>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const top = Math.max(budget?.contextWindow ?? 0, ...points.map(({ tokens }) => tokens), 1);
  const x = (index: number): number =>
    MARGIN.left + ((width - MARGIN.left - MARGIN.right) * index) / Math.max(1, items - 1);
  const y = (tokens: number): number => HEIGHT - MARGIN.bottom - ((HEIGHT - MARGIN.top - MARGIN.bottom) * tokens) / top;
  const line = points.map(({ index, tokens }) => `${x(index)},${y(tokens)}`).join(' ');
  const distance = ({ index }: { index: number }, { clientX }: MouseEvent): number =>
    Math.abs(x(index) + (frame.current?.getBoundingClientRect().left ?? 0) - clientX);
  const nearest = <Mark extends { index: number }>(marks: readonly Mark[], event: MouseEvent): Mark | undefined =>
    marks.toSorted((a, b) => distance(a, event) - distance(b, event))[0];
  function pick(event: MouseEvent): void {
    const compaction = nearest(compactions, event);
    onPick(compaction && distance(compaction, event) <= SNAP_PX ? compaction.id : nearest(points, event)?.index);
  }
  const limits = [
    { kind: 'window', name: 'Window', tokens: budget?.contextWindow },
    { kind: 'compacts', name: 'Compacts above', tokens: budget?.threshold },
    { kind: 'flushes', name: 'Flushes above', tokens: flushThreshold },
  ].flatMap(({ tokens, ...limit }) => (tokens ? [{ ...limit, tokens }] : []));
  const [first, last] = [points[0], points.at(-1)];

  return (
    <figure ref={frame} class="plot">
      <svg
        width={width}
        height={HEIGHT}
        role="img"
        aria-label={`Context size over ${counted(items, 'item')}, with ${counted(compactions.length, 'compaction')}`}
        onMouseMove={(event) => setHovered(nearest(points, event))}
        onMouseLeave={() => setHovered(undefined)}
        onClick={pick}
      >
        {[0, top / 2, top].map((tokens) => (
          <text key={tokens} x={MARGIN.left - 6} y={y(tokens) + 4} text-anchor="end">
            {short(tokens)}
          </text>
        ))}
        <polygon class="area" points={`${x(first?.index ?? 0)},${y(0)} ${line} ${x(last?.index ?? 0)},${y(0)}`} />
        <path class="axis" d={`M${x(0)} ${y(0)}H${width - MARGIN.right}`} />
        {limits.map(({ kind, tokens }) => (
          <path key={kind} class={`limit ${kind}`} d={`M${x(0)} ${y(tokens)}H${width - MARGIN.right}`} />
        ))}
        <polyline class="size" points={line} />
        <path class="mark flushes" d={flushes.map((index) => `M${x(index)} ${y(0) - 12}l4 4l-4 4l-4 -4z`).join('')} />
        <path class="mark compacts" d={compactions.map(({ index }) => `M${x(index)} ${y(0) - 7}l4 7h-8z`).join('')} />
        {[hovered ?? last].map(
          (point) => point && <circle key="dot" class="dot" cx={x(point.index)} cy={y(point.tokens)} r={4} />,
        )}
        <text x={MARGIN.left} y={HEIGHT - 4}>
          {hovered ? `${count(hovered.tokens)} tokens, ${when(hovered.time)}` : when(first?.time ?? 0)}
        </text>
        <text x={width - MARGIN.right} y={HEIGHT - 4} text-anchor="end">
          {hovered || width < BOTH_DATES_PX ? '' : when(last?.time ?? 0)}
        </text>
      </svg>
      <figcaption>
        <span class="key size">Tokens in context{isEstimated && ' (estimated)'}</span>
        {limits.map(({ kind, name, tokens }) => (
          <span key={kind} class={`key ${kind}`}>
            {name} {count(tokens)}
          </span>
        ))}
        {compactions.length > 0 && (
          <span>
            <b class="compacts">▲</b> Compaction
          </span>
        )}
        {flushes.length > 0 && (
          <span>
            <b class="flushes">◆</b> Flush
          </span>
        )}
      </figcaption>
    </figure>
  );
}

/** Where it takes no room from the conversation, or there is room to spare. */
const ROOMY = '(min-width: 1100px), (min-width: 700px) and (min-height: 900px)';

interface OverviewProps {
  shown: Shown;
  timeline: Loaded<Timeline>;
  budget: Status['budget'];
  target: Target;
  onPick(this: void, target: Target): void;
}

/** The context over the whole conversation, and the ways to move in it. */
export function Overview({
  shown: { key },
  timeline: { data, error },
  budget,
  target,
  onPick,
}: OverviewProps): JSX.Element {
  const [isOpen, setOpen] = useState(() => matchMedia(ROOMY).matches);
  useEffect(() => {
    const room = matchMedia(ROOMY);
    const follow = (): void => setOpen(room.matches);
    room.addEventListener('change', follow);
    return () => room.removeEventListener('change', follow);
  }, []);
  const flush = useCall<{ tokens: number }>('sessions.flushThreshold', data && { key }).data;
  const total = useCall<UsageReport>('sessions.costs', isOpen ? { key } : undefined, { watch: key }).data?.total;
  const compactions = data?.compactions ?? [];
  const places = [
    ['', 'The latest'] as const,
    ...compactions.map(({ id }, place) => [id, `Compaction ${place + 1}`] as const).reverse(),
    ['start', 'The start'] as const,
  ];
  const value = target === 0 ? 'start' : String(target ?? '');
  const isListed = places.some(([each]) => each === value);
  return (
    <aside class="overview" aria-label="Overview">
      <div class="row">
        <button type="button" class="disclosure" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Context over time
        </button>
        <Choice
          label="Go to"
          options={isListed ? places : [[value, 'Go to…'], ...places]}
          value={value}
          onChange={(chosen) => onPick(chosen === 'start' ? 0 : chosen || undefined)}
        />
      </div>
      {error && <Problem>{error}</Problem>}
      {isOpen && !data && !error && <p class="quiet">Reading the whole history…</p>}
      {isOpen && data && data.points.length > 0 && (
        <Plot timeline={data} budget={budget} flushThreshold={flush?.tokens} onPick={onPick} />
      )}
      {isOpen && data && (
        <dl class="stats">
          <Stat name="In this conversation">{counted(data.items, 'item')}</Stat>
          <Stat name="Compactions">{count(compactions.length)}</Stat>
          {total && <Stat name="Session’s bill">{billOf(total)}</Stat>}
          {total && <Stat name="Read from the cache">{cachedShare(total)}</Stat>}
        </dl>
      )}
    </aside>
  );
}
