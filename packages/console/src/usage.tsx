import type { Counts } from '@threadkeep/usage';
import type { ComponentChildren, JSX } from 'preact';
import { count, counted, dollars, percent } from './format.js';
import { Stat } from './parts.js';

export const promptOf = ({ input, cacheRead, cacheWrite }: Counts): number => input + cacheRead + cacheWrite;

export const cachedShare = (counts: Counts): string => percent(counts.cacheRead, promptOf(counts));

/** An unknown price is never shown as zero. */
export function billOf({ cost, unpricedCalls }: Counts): string {
  if (cost === null) return unpricedCalls > 0 ? 'No price' : '–';
  return dollars(cost) + (unpricedCalls > 0 ? ' or more' : '');
}

export function Totals({ total }: { total: Counts }): JSX.Element {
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
export function UsageTable({ heading, rows }: { heading: string; rows: [ComponentChildren, Counts][] }): JSX.Element {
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
