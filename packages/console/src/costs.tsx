import type { SessionUsage, UsageReport } from '@threadkeep/usage';
import type { JSX } from 'preact';
import { go, hrefOf, type Query, sessionHref, useTitle } from './address.js';
import { AGES, Choice } from './choice.js';
import { count, counted } from './format.js';
import { Awaited, Scrolled } from './parts.js';
import { promptOf, Totals, UsageTable } from './usage.js';
import { useCall } from './use-call.js';

const PAGE = 200;

const dearestFirst = ({ total: a }: SessionUsage, { total: b }: SessionUsage): number =>
  (b.cost ?? 0) - (a.cost ?? 0) || promptOf(b) - promptOf(a);

export function Costs({ query }: { query: Query }): JSX.Element {
  const limit = Number(query.limit) || PAGE;
  const params = { allAgents: true, limit, activeMinutes: Number(query.minutes) || undefined };
  const report = useCall<UsageReport>('sessions.costs', params, { pollMs: 5000 });
  const change = (part: Query): void => go(hrefOf(['cost'], { ...query, ...part }), { replace: true });
  useTitle('Cost');
  return (
    <Scrolled label="Cost" isReady={report.isCurrent}>
      <h1>Cost</h1>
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
                  <button type="button" onClick={() => change({ limit: String(totalCount) })}>
                    Count all
                  </button>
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
