const DATE_HEADING = /^#+\s*(\d{4}-\d\d-\d\d)\b/;
const BULLET = /^\s*(?:[-*•]|\d+[.)])\s+/;

/**
 * A model's answer as lists under the dates of `days`. The dates are ours: a line under any other heading goes under
 * their whole range. Lines that `earlier` ends with are left out, since the model has read them and may repeat them.
 */
export function datedNotes(answer: string, days: readonly string[], earlier: string): string {
  const range = [...new Set([days[0], days.at(-1)])].join(' to ');
  // Only the newest notes count: an older one that is said again may undo a later change.
  const seen = new Set(earlier.slice(earlier.lastIndexOf('## ')).split('\n'));
  const sections = new Map<string, string[]>();
  let heading = range;
  for (const line of answer.split('\n')) {
    if (line.startsWith('#')) {
      const day = DATE_HEADING.exec(line)?.[1] ?? '';
      heading = days.includes(day) ? day : range;
      continue;
    }
    const note = `- ${line.replace(BULLET, '').trim()}`;
    if (!/[\p{L}\p{N}]/u.test(note) || seen.has(note)) continue;
    seen.add(note);
    sections.set(heading, [...(sections.get(heading) ?? []), note]);
  }
  return [...sections].map(([date, notes]) => [`## ${date}`, ...notes].join('\n')).join('\n\n');
}
