import type { Status, Timeline } from '@threadkeep/session-methods';
import type { UsageReport } from '@threadkeep/usage';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Choice } from '../choice.js';
import { count, counted } from '../format.js';
import { Problem, Stat } from '../parts.js';
import { billOf, cachedShare } from '../usage.js';
import { type Loaded, useCall } from '../use-call.js';
import { Plot } from './plot.js';
import type { Shown, Target } from './shown.js';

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
