const DATE_HEADING = /^#+\s*(\d{4}-\d\d-\d\d)\b/;
const BULLET = /^\s*(?:[-*•]|\d+[.)])\s+/;

/** Whether an answer has the form of notes. A model that declines, or goes on chatting, writes no list. */
export const isList = (answer: string): boolean => answer.split('\n').some((line) => BULLET.test(line));

const noteOf = (line: string): string => `- ${line.replace(BULLET, '').trim()}`;

/**
 * An answer without the earlier notes that it opens with, if it repeats them to their end. Any other repeat
 * stays, since a note that is made again may undo a change.
 */
function withoutReplay(lines: readonly string[], earlier: string): readonly string[] {
  const old = earlier.split('\n');
  const firstNew = lines.findIndex((line) => line.trim() && !line.startsWith('#') && !old.includes(noteOf(line)));
  const end = lines.slice(0, firstNew < 0 ? undefined : firstNew).findIndex((line) => noteOf(line) === old.at(-1));
  return lines.slice(end + 1);
}

/** A model's answer as lists under the dates of `days`. The dates are ours: a line under any other heading goes under their whole range. */
export function datedNotes(answer: string, days: readonly string[], earlier: string): string {
  const range = [...new Set([days[0], days.at(-1)])].join(' to ');
  const sections = new Map<string, string[]>();
  let heading = range;
  for (const line of withoutReplay(answer.split('\n'), earlier)) {
    if (line.startsWith('#')) {
      const day = DATE_HEADING.exec(line)?.[1] ?? '';
      heading = days.includes(day) ? day : range;
      continue;
    }
    const note = noteOf(line);
    const others = sections.get(heading)?.filter((each) => each !== note) ?? [];
    if (/[\p{L}\p{N}]/u.test(note)) sections.set(heading, [...others, note]);
  }
  return [...sections].map(([date, notes]) => [`## ${date}`, ...notes].join('\n')).join('\n\n');
}
