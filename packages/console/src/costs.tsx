import type { ProxyReceipt, WorkingSetFigures } from '@threadkeep/sdk';
import type { Counts, Point, SessionUsage, UsageReport } from '@threadkeep/usage';
import type { ComponentChildren, JSX } from 'preact';
import { go, hrefOf, type Query, sessionHref, useTitle } from './address.js';
import { count, counted, dollars, percent, when } from './format.js';
import { AGES, Awaited, Button, Choice, Scrolled, Stat } from './parts.js';
import { useCall } from './use-call.js';

const promptOf = ({ input, cacheRead, cacheWrite }: Counts): number => input + cacheRead + cacheWrite;

export const cachedShare = (counts: Counts): string => percent(counts.cacheRead, promptOf(counts));

/** An unknown price is never shown as zero. */
export function billOf({ cost, unpricedCalls }: Counts): string {
  if (cost === null) return unpricedCalls > 0 ? 'No price' : '–';
  return dollars(cost) + (unpricedCalls > 0 ? ' or more' : '');
}

function Totals({ total }: { total: Counts }): JSX.Element {
  return (
    <>
      <dl class="stats">
        <Stat name="Bill">{billOf(total)}</Stat>
        <Stat name="Read from the cache">{cachedShare(total)}</Stat>
        <Stat name="Tokens in">{count(promptOf(total))}</Stat>
        <Stat name="Tokens out">{count(total.output)}</Stat>
        <Stat name="Model calls">{count(total.calls)}</Stat>
      </dl>
      {total.unpricedCalls > 0 && (
        <p class="quiet">
          The bill leaves out {counted(total.unpricedCalls, 'call')} with no known price. A model’s <code>cost</code> in
          the config gives it one.
          {total.unreportedCalls > 0 &&
            ` For ${counted(total.unreportedCalls, 'call')} the provider gave no token counts.`}
        </p>
      )}
    </>
  );
}

/** Each row is its name, and then what it used. */
function UsageTable({ heading, rows }: { heading: string; rows: [ComponentChildren, Counts][] }): JSX.Element {
  return (
    <table class="card figures">
      <thead>
        <tr>
          <th>{heading}</th>
          <th class="roomy">Calls</th>
          <th>Tokens in</th>
          <th>Cached</th>
          <th class="roomy">Tokens out</th>
          <th>Bill</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, counts], place) => (
          <tr key={place}>
            <td class="name">{name}</td>
            <td class="roomy">{count(counts.calls)}</td>
            <td>{count(promptOf(counts))}</td>
            <td>{cachedShare(counts)}</td>
            <td class="roomy">{count(counts.output)}</td>
            <td>{billOf(counts)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

const PAGE = 200;

const dearestFirst = ({ total: a }: SessionUsage, { total: b }: SessionUsage): number =>
  (b.cost ?? 0) - (a.cost ?? 0) || promptOf(b) - promptOf(a);

const priceOf = ({ tokens, dollars: cost }: ProxyReceipt['billed']): string =>
  cost === null ? `${count(tokens)} tokens` : dollars(cost);

/** Only the proxy has one. */
function Receipt(): JSX.Element | null {
  const { data } = useCall<ProxyReceipt>('proxy.receipt', {}, { pollMs: 5000 });
  if (!data?.calls) return null;
  const [measured, other] = data.isObserving ? ['Without', 'With'] : ['With', 'Without'];
  return (
    <>
      <dl class="stats">
        <Stat name={`${measured} Threadkeep, by the provider’s usage`}>{priceOf(data.billed)}</Stat>
        <Stat name={`${other} Threadkeep, estimated`}>{priceOf(data.estimated)}</Stat>
      </dl>
      <p class="quiet">
        For {counted(data.calls, 'call')} since the proxy started, with summaries, repeated reads and lost cache.
        {data.isObserving && ' It only observes, so the sessions below show what would have been sent.'}
      </p>
    </>
  );
}

export function Costs({ query }: { query: Query }): JSX.Element {
  const limit = Number(query.limit) || PAGE;
  const params = { allAgents: true, limit, activeMinutes: Number(query.minutes) || undefined };
  const report = useCall<UsageReport>('sessions.costs', params, { pollMs: 5000 });
  const change = (part: Query): void => go(hrefOf(['cost'], { ...query, ...part }), { replace: true });
  useTitle('Cost');
  return (
    <Scrolled label="Cost" isReady={report.isCurrent}>
      <h1>Cost</h1>
      <Receipt />
      <p class="row quiet">
        All that each session has used, summaries and flushes included. Sessions last active:
        <Choice label="Last active" options={AGES} value={query.minutes} onChange={(minutes) => change({ minutes })} />
      </p>
      <Awaited loaded={report}>
        {({ sessions, total, totalCount }) =>
          sessions.length === 0 ? (
            <p class="empty">No session has used a model.</p>
          ) : (
            <>
              <Totals total={total} />
              {sessions.length < totalCount && (
                <p class="row">
                  These figures are for the latest {count(sessions.length)} of {counted(totalCount, 'session')}.
                  <Button onClick={() => change({ limit: String(totalCount) })}>Count all</Button>
                </p>
              )}
              <UsageTable
                heading="Session"
                rows={sessions.toSorted(dearestFirst).map(({ key, total: own }) => [
                  <a key={key} href={sessionHref(key, undefined, { view: 'cost' })}>
                    {key}
                  </a>,
                  own,
                ])}
              />
            </>
          )
        }
      </Awaited>
    </Scrolled>
  );
}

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

function WorkingSet({ hidden, hiddenTokens, restored, rereads, bill, baselineBill }: WorkingSetFigures): JSX.Element {
  return (
    <>
      <dl class="stats">
        <Stat name="Messages hidden">{count(hidden)}</Stat>
        <Stat name="Tokens hidden">{count(hiddenTokens)}</Stat>
        <Stat name="Passages restored">{count(restored)}</Stat>
        <Stat name="Read again">{count(rereads)}</Stat>
        <Stat name={bill > baselineBill ? 'Net extra cost' : 'Net saving'}>
          {percent(Math.abs(baselineBill - bill), baselineBill)}
        </Stat>
      </dl>
      <p class="quiet">
        In this conversation. The saving is an estimate of the input bill since the first change, against summarising at
        the threshold alone. It is net of lost cache, summaries, restored passages and what was read again.
      </p>
    </>
  );
}

function Report({ sessions: [session] }: UsageReport): JSX.Element {
  if (!session || session.total.calls === 0) return <p class="empty">This session has made no model calls yet.</p>;
  const spans = byTime(session.series ?? []);
  return (
    <>
      <Totals total={session.total} />
      {session.workingSet && <WorkingSet {...session.workingSet} />}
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

export function SessionCost({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const report = useCall<UsageReport>('sessions.costs', { key }, { watch: key });
  return (
    <Scrolled label="The session’s cost" isReady={report.isCurrent}>
      <p class="quiet">Every model call of this session, across its resets.</p>
      <Awaited loaded={report}>{Report}</Awaited>
    </Scrolled>
  );
}
