import escape from 'escape-html';
import type { Ranked } from './tables.js';

const COLOURS = ['#8a8f98', '#c98a1b', '#2f7de1', '#1f9d6b', '#c2479b', '#d9534f', '#7a5cd6'];
const TICKS = 4;

export const colour = (index: number): string => COLOURS[index % COLOURS.length] ?? '';

export const figure = (caption: string, height: number, body: string): string =>
  `<figure><figcaption><b>${caption}</b></figcaption><svg viewBox="0 0 460 ${height}" role="img" aria-label="${caption}">${body}</svg></figure>`;

/** Each provider as a point, with its two intervals as a cross. The best are at the top left. */
export function scoreAgainstBill(providers: readonly Ranked[]): string {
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
