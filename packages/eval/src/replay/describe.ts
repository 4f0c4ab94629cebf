import { count, table } from '@threadkeep/library/internal';
import type { Budget } from '@threadkeep/sdk';
import { type Bill, billHeading, billRows, describePurposes } from '../player/bill.js';
import { AT_THRESHOLD } from '../player/stand-ins.js';
import type { Replayed } from './replay.js';

const REASONS: Record<string, string> = { threshold: 'in the background', provider: 'to lower the bill' };

const HEIGHT = 12;
const WIDTH = 60;
const EIGHTHS = ' ▁▂▃▄▅▆▇█';

/** Draws the size of each request, against the window and the threshold, with ▲ under each compaction. */
function drawChart(
  requests: readonly number[],
  compactedAfter: readonly number[],
  { contextWindow, threshold }: Budget,
): string {
  if (requests.length === 0) return 'The recording has no model responses.';
  const requestAt = (column: number): number => Math.floor((column * requests.length) / WIDTH);
  // A column that covers several requests shows the largest.
  const columns = Array.from({ length: WIDTH }, (_, column) =>
    requests
      .slice(requestAt(column), Math.max(requestAt(column) + 1, requestAt(column + 1)))
      .reduce((a, b) => Math.max(a, b)),
  );
  const thresholdRow = Math.min(HEIGHT - 2, Math.floor((threshold / contextWindow) * HEIGHT));
  const margin = count(contextWindow).length;
  const guides = new Map([
    [HEIGHT - 1, { label: count(contextWindow), note: ' window' }],
    [thresholdRow, { label: count(threshold), note: ' threshold' }],
  ]);
  const rows = Array.from({ length: HEIGHT }, (_, row) => {
    const { label = '', note = '' } = guides.get(row) ?? {};
    const background = label ? '┄' : ' ';
    const cells = columns.map((tokens) => {
      const eighths = Math.min(8, Math.ceil(((tokens / contextWindow) * HEIGHT - row) * 8));
      return eighths > 0 ? EIGHTHS[eighths] : background;
    });
    return `${label.padStart(margin)} ┤${cells.join('')}${note}`.trimEnd();
  });
  const marked = new Set(
    compactedAfter.map((after) => Math.min(WIDTH - 1, Math.ceil((after * WIDTH) / requests.length))),
  );
  const axis = columns.map((_, column) => (marked.has(column) ? '▲' : '─')).join('');
  const legend = `${' '.repeat(margin + 2)}tokens in each of ${count(requests.length)} requests; ▲ marks a compaction`;
  return [...rows.reverse(), `${'0'.padStart(margin)} └${axis}`, legend].join('\n');
}

function describeSaving(bill: Bill, baseline: Bill): string {
  const percent = baseline.cost > 0 ? Math.round(100 * (1 - bill.cost / baseline.cost)) : 0;
  const change = percent === 0 ? 'about the same as' : `${Math.abs(percent)}% ${percent > 0 ? 'less' : 'more'} than`;
  return `By this estimate, these settings cost ${change} summarising only when the window is nearly full.`;
}

export function describeReplay(replayed: Replayed): string {
  const {
    turns,
    compactions,
    peakContextTokens,
    contextWindow,
    budget,
    requestTokens,
    marks,
    failures,
    bill,
    baselineBill,
  } = replayed;
  const lines = marks.map((mark) => [
    `▲ turn ${mark.turn}`,
    `${count(mark.tokensBefore)} → ${count(mark.tokensAfter)} tokens`,
    REASONS[mark.reason] ?? 'to make room',
    mark.provider + (mark.degraded ? ' (degraded)' : ''),
  ]);
  const total = `${turns} turns, ${compactions} compactions. The largest request had ${count(peakContextTokens)} of ${count(contextWindow)} tokens.`;
  const chart = drawChart(
    requestTokens,
    marks.map((mark) => mark.afterRequests),
    budget,
  );
  const bills =
    bill && baselineBill
      ? [
          table(
            billRows([
              [AT_THRESHOLD.name, baselineBill],
              ['these settings', bill],
            ]),
          ),
          billHeading(bill),
          describePurposes(bill),
        ]
      : [];
  const saving = bill && baselineBill && describeSaving(bill, baselineBill);
  return [...bills, chart, table(lines), failures.join('\n'), total, saving].filter(Boolean).join('\n\n');
}
