import { createHash } from 'node:crypto';

/** A short, stable name for some JSON values. */
export function hashOf(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}

/** The lines of `text` that `known` lacks, whatever their bullets and spacing. */
export function newLines(text: string, known: string): string[] {
  const plain = (line: string): string => line.replace(/^\s*[-*]\s/, '').trim();
  const seen = new Set(['', ...known.split('\n').map(plain)]);
  return text.split(/\r?\n/).filter((line) => !seen.has(plain(line)) && seen.add(plain(line)));
}

/** Whether a pattern, in which `*` stands for anything, matches the whole of a name in any case. */
export function matchesWildcards(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return pattern.toLowerCase() === name.toLowerCase();
  const source = pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*');
  return new RegExp(`^${source}$`, 'is').test(name);
}

/** Blots the secrets out of a text, also as JSON writes them. The longest goes first, since it may hold another. */
export function censor(secrets: readonly string[]): (text: string) => string {
  const forms = secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}
