// Tools are named as in OpenClaw, so that the entries of an imported tools.deny still match.
const MAX_SERVER_CHARS = 30;
const MAX_NAME_CHARS = 64;

function acceptable(name: string, kind: string): string {
  const plain = name.trim().replace(/[^\w-]/g, '-');
  if (!plain) return kind;
  return /^[a-z]/i.test(plain) ? plain : `${kind}-${plain}`;
}

/** Shortens a name, numbers it if it is taken in any case, and adds it to `taken`. */
export function claim(name: string, maxChars: number, taken: Set<string>): string {
  for (let count = 1; ; count++) {
    const number = count === 1 ? '' : `-${count}`;
    const candidate = name.slice(0, maxChars - number.length) + number;
    if (taken.has(candidate.toLowerCase())) continue;
    taken.add(candidate.toLowerCase());
    return candidate;
  }
}

export const claimPrefix = (server: string, taken: Set<string>): string =>
  `${claim(acceptable(server, 'mcp'), MAX_SERVER_CHARS, taken)}__`;

/** The names that a model sees, by the server's own. One that needs no change is never given to another tool. */
export function nameTools(prefix: string, names: readonly string[]): Map<string, string> {
  const room = MAX_NAME_CHARS - prefix.length;
  const needsChange = (name: string): number => Number(acceptable(name, 'tool').slice(0, room) !== name);
  const inOrder = [...new Set(names)].sort().sort((a, b) => needsChange(a) - needsChange(b));
  const taken = new Set<string>();
  return new Map(inOrder.map((name) => [name, prefix + claim(acceptable(name, 'tool'), room, taken)]));
}
