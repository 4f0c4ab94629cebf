import escape from 'escape-html';
import type { Comparison } from '../cuts/compare.js';
import type { Loss, Recall } from '../cuts/recall.js';
import type { Verdict } from '../questions/grade.js';
import type { Paper } from '../questions/score.js';
import {
  billsIn,
  cutsHeading,
  cutsIn,
  type Evaluation,
  percent,
  type Ranked,
  ranking,
  recallRows,
  recordedHeading,
  scoreHeading,
  scoreRows,
} from './tables.js';

const COLOURS = ['#8a8f98', '#c98a1b', '#2f7de1', '#1f9d6b', '#c2479b', '#d9534f', '#7a5cd6'];
const TICKS = 4;

const colour = (index: number): string => COLOURS[index % COLOURS.length] ?? '';

const figure = (caption: string, height: number, body: string): string =>
  `<figure><figcaption><b>${caption}</b></figcaption><svg viewBox="0 0 460 ${height}" role="img" aria-label="${caption}">${body}</svg></figure>`;

/** Each provider as a point, with its two intervals as a cross. The best are at the top left. */
function scoreAgainstBill(providers: readonly Ranked[]): string {
  const step = Math.max(1, Math.ceil(Math.max(...providers.map(({ bill }) => bill.interval[1])) / TICKS));
  const x = (bill: number): number => Math.round(40 + (290 * bill) / (step * TICKS));
  const y = (score: number): number => Math.round(220 - 2.1 * score);
  const axes = Array.from({ length: TICKS + 1 }, (_, tick) => {
    const [score, bill] = [(100 * tick) / TICKS, step * tick];
    return `<path d="M40 ${y(score)}H330" stroke="#8884"/><text x="34" y="${y(score) + 4}" text-anchor="end">${score}</text><text x="${x(bill)}" y="238" text-anchor="middle">${bill}×</text>`;
  });
  const points = providers.map(({ id, score, interval: [low, high], bill }, index) => {
    const [least, most] = bill.interval;
    const cross = `M${x(bill.perToken)} ${y(low)}V${y(high)}M${x(least)} ${y(score)}H${x(most)}`;
    return `<path d="${cross}" stroke="${colour(index)}"/><circle cx="${x(bill.perToken)}" cy="${y(score)}" r="5" fill="${colour(index)}"><title>${escape(id)}</title></circle><text x="345" y="${16 * index + 14}" style="fill:${colour(index)}">${escape(id)}</text>`;
  });
  const label = '<text x="185" y="256" text-anchor="middle">Billed input for each token of conversation</text>';
  return figure('Score against bill', Math.max(262, 16 * providers.length + 8), [...axes, label, ...points].join(''));
}

const STYLE = `:root{color-scheme:light dark}body{font:15px/1.5 system-ui;max-width:62rem;margin:2rem auto;padding:0 1rem}
.wide{overflow-x:auto}table{border-collapse:collapse}td,th{padding:.3rem .7rem;text-align:right;border-bottom:1px solid #8884;white-space:nowrap}tr>:first-child{text-align:left}
figure{display:inline-block;margin:1rem 1rem 0 0;width:min(29rem,100%);vertical-align:top}svg text{font-size:12px;fill:currentColor}
pre{white-space:pre-wrap;background:#8881;padding:1rem}li,pre,code{overflow-wrap:anywhere}details{margin:.3rem 0 .3rem 1rem}summary{cursor:pointer}code{background:#8882;padding:0 .2em}`;

const list = (title: string, items: string[]): string =>
  items.length > 0 ? `<p>${title}:</p><ul>${items.map((item) => `<li>${escape(item)}</li>`).join('')}</ul>` : '';

function tableOf(rows: string[][]): string {
  const lines = rows.map(
    (cells, row) =>
      `<tr>${cells.map((cell) => (row ? `<td>${escape(cell)}</td>` : `<th>${escape(cell)}</th>`)).join('')}</tr>`,
  );
  return `<div class="wide"><table>${lines.join('')}</table></div>`;
}

function paperSection({ session, summary, answers, inventions }: Paper): string {
  const questions = (wanted: Verdict): string[] =>
    answers
      .filter(({ verdict }) => verdict === wanted)
      .map(({ question, expected, read }) => `${question} ${expected}${read ? ` (the judge said: ${read.text})` : ''}`);
  return `<details><summary>${escape(session)}: ${questions('kept').length} of ${answers.length} kept</summary>
${list('Stale', questions('stale'))}${list('Answered wrongly', questions('wrong'))}${list('Invented', inventions)}${list('Lost', questions('lost'))}<p>The last summary:</p><pre>${escape(summary)}</pre></details>`;
}

function scoreSection(evaluation: Evaluation): string {
  const papers = ranking(evaluation).map(
    (each) =>
      `<details><summary><b>${escape(each.id)}</b></summary>${each.papers.map(paperSection).join('')}</details>`,
  );
  return `<p>${escape(scoreHeading(evaluation))}</p>${tableOf(scoreRows(evaluation))}${scoreAgainstBill(ranking(evaluation))}<h3>What each got wrong</h3>${papers.join('')}`;
}

function bars(caption: string, scores: Recall[], pick: (score: Recall) => number | null): string {
  const bar = (score: Recall, index: number): string => {
    const [y, width] = [26 * index + 8, 2.8 * (pick(score) ?? 0)];
    return `<text x="115" y="${y + 13}" text-anchor="end">${escape(score.id)}</text><rect x="122" y="${y}" width="${width}" height="18" fill="${colour(index)}"/><text x="${128 + width}" y="${y + 13}">${percent(pick(score))}</text>`;
  };
  return figure(caption, 26 * scores.length + 12, scores.map(bar).join(''));
}

function decayPlot(scores: Recall[]): string {
  const rounds = Object.keys(scores[0]?.decay ?? {}).map(Number);
  if (rounds.length < 2) return '';
  const x = (round: number): number => 50 + (280 * (round - 1)) / (Math.max(...rounds) - 1);
  const y = (share: number): number => 170 - 1.6 * share;
  const grid = [0, 25, 50, 75, 100].map(
    (share) =>
      `<path d="M45 ${y(share)}H335" stroke="#8884"/><text x="40" y="${y(share) + 4}" text-anchor="end">${share}%</text>`,
  );
  const ticks = rounds.map((round) => `<text x="${x(round)}" y="188" text-anchor="middle">${round}</text>`);
  const lines = scores.map(
    ({ id, decay }, index) =>
      `<polyline points="${rounds.map((round) => `${x(round)},${y(decay[round] ?? 0)}`).join(' ')}" fill="none" stroke="${colour(index)}" stroke-width="2.5"/><text x="345" y="${16 * index + 14}" style="fill:${colour(index)}">${escape(id)}</text>`,
  );
  return figure('Recall after compactions in a row', 195, [...grid, ...ticks, ...lines].join(''));
}

function lossSection({ cut, summary, error, identifiers, rescued, requests, constraints }: Loss): string {
  return `<details><summary>${escape(cut)}: ${error ? 'failed' : `${identifiers.length + rescued.length} identifiers, ${constraints.length} constraints, ${requests.length} requests`}</summary>
<p>${escape(error ?? '')} ${identifiers.map((identifier) => `<code>${escape(identifier)}</code>`).join(' ')}</p>${list('Kept only by the appendix', rescued)}${list('Constraints', constraints)}${list('Requests', requests)}<p>The summary:</p><pre>${escape(summary)}</pre></details>`;
}

function comparisonSection(comparison: Comparison): string {
  const scores = comparison.providers;
  const plots = [
    bars('Needed identifiers kept', scores, ({ recall }) => recall),
    bars('User requests kept', scores, ({ requests }) => requests),
    bars('Constraints kept', scores, ({ constraints }) => constraints),
    decayPlot(scores),
  ];
  const losses = scores.map(
    ({ id, dropped }) =>
      `<details><summary><b>${escape(id)}</b></summary>${dropped.map(lossSection).join('')}</details>`,
  );
  return `${tableOf(recallRows(comparison))}${plots.join('')}<h3>What each dropped</h3>${losses.join('')}`;
}

/** One page that needs no script and loads nothing. */
export function toHtml(evaluation: Evaluation): string {
  const [cuts, { recorded }] = [cutsIn(evaluation), evaluation];
  const bills = billsIn(evaluation);
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Compaction providers compared</title><style>${STYLE}</style><h1>Compaction providers compared</h1>
${bills ? `${tableOf(bills.rows)}<p>${escape(bills.heading)}</p><h2>Questions</h2>` : ''}${scoreSection(evaluation)}
${cuts ? `<h2>Identifiers and requests</h2><p>${cutsHeading(cuts)}</p>${comparisonSection(cuts)}` : ''}
${recorded ? `<h2>${recordedHeading(recorded)}</h2>${comparisonSection(recorded)}` : ''}</html>\n`;
}
