/** Whether a pattern, in which `*` stands for anything, matches the whole of a name in any case. */
export function matchesWildcards(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*');
  return new RegExp(`^${source}$`, 'is').test(name);
}
