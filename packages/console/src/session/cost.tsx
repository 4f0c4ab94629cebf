import type { Counts, Point, UsageReport } from '@threadkeep/usage';
import type { JSX } from 'preact';
import { count, when } from '../format.js';
import { Awaited, Scrolled } from '../parts.js';
import { billOf, cachedShare, promptOf, Totals, UsageTable } from '../usage.js';
import { useCall } from '../use-call.js';

const PURPOSES: Record<string, string> = { turn: 'Answers', summary: 'Summaries', flush: 'Memory flushes' };
const SUMMED = ['calls', 'input', 'cacheRead', 'cacheWrite', 'output', 'unpricedCalls', 'unreportedCalls'] as const;

/** One for each span of time that has calls, of all purposes and models. Oldest first. */
function byTime(series: readonly Point[]): Point[] {
  const spans = new Map<number, Point>();
  for (const point of series) {
    const earlier = spans.get(point.at);
    const both = { ...point };
    for (const field of SUMMED) both[field] += earlier?.[field] ?? 0;
    if (typeof earlier?.cost === 'number') both.cost = earlier.cost + (point.cost ?? 0);
    spans.set(point.at, both);
  }
  return [...spans.values()];
}

const tokensOf = (counts: Counts): number => promptOf(counts) + counts.output;

function Bars({ spans }: { spans: readonly Point[] }): JSX.Element {
  const most = Math.max(1, ...spans.map(tokensOf));
  const part = (kind: string, tokens: number): JSX.Element => (
    <span class={kind} style={{ height: `${(100 * tokens) / most}%` }} />
  );
  return (
    <figure class="card">
      <div class="quiet">{count(most)} tokens</div>
      <div class="bars" role="img" aria-label="Tokens over time. The table below has the same figures.">
        {spans.map((span) => (
          <div key={span.at} title={`${when(span.at)}: ${billOf(span)}, ${cachedShare(span)} cached`}>
            {part('output', span.output)}
            {part('uncached', promptOf(span) - span.cacheRead)}
            {part('cached', span.cacheRead)}
          </div>
        ))}
      </div>
      <div class="row between quiet">
        <span>{when(spans[0]?.at)}</span>
        <span>{spans.length > 1 && when(spans.at(-1)?.at)}</span>
      </div>
      <figcaption>
        <span class="swatch cached">In, from the cache</span>
        <span class="swatch uncached">In, at full price</span>
        <span class="swatch output">Out</span>
        <span>A bar is a minute with calls; older ones are an hour, a day or 30 days.</span>
      </figcaption>
    </figure>
  );
}

function Report({ sessions: [session] }: UsageReport): JSX.Element {
  if (!session || session.total.calls === 0) return <p class="empty">This session has made no model calls yet.</p>;
  const spans = byTime(session.series ?? []);
  return (
    <>
      <Totals total={session.total} />
      <Bars spans={spans} />
      <UsageTable
        heading="For"
        rows={Object.entries(session.byPurpose).map(([purpose, counts]) => [PURPOSES[purpose] ?? purpose, counts])}
      />
      <UsageTable heading="Model" rows={Object.entries(session.byModel)} />
      <UsageTable heading="From" rows={spans.toReversed().map((span) => [when(span.at), span])} />
    </>
  );
}

export function Cost({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const report = useCall<UsageReport>('sessions.costs', { key }, { watch: key });
  return (
    <Scrolled label="The session’s cost" isReady={report.isCurrent}>
      <p class="quiet">Every model call of this session, across its resets.</p>
      <Awaited loaded={report}>{Report}</Awaited>
    </Scrolled>
  );
}
