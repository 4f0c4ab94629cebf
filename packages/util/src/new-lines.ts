/** The lines of `text` that `known` lacks, whatever their bullets and spacing. */
export function newLines(text: string, known: string): string[] {
  const plain = (line: string): string => line.replace(/^\s*[-*]\s/, '').trim();
  const seen = new Set(['', ...known.split('\n').map(plain)]);
  return text.split(/\r?\n/).filter((line) => !seen.has(plain(line)) && seen.add(plain(line)));
}
