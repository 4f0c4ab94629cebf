import type { Host, Route } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';

const MAX_CHARS = 20_000;
const COMMENT = /<!--[^]*?(?:-->|$)/g;
/** A heading, a list item with no text, a rule or a code fence. */
const SCAFFOLDING = /^(#+(\s.*)?|[-*+]\s*(\[[\sx]?\])?|-{3,}|```[\w-]*|)$/i;

/** The session's `HEARTBEAT.md`. It is empty if it asks for nothing, and undefined if there is none to read. */
export async function readChecklist(host: Host, route: Route): Promise<string | undefined> {
  const workspace = host.find('workspace');
  if (workspace?.access(route) === 'none') return undefined;
  const text = (await workspace?.readFile?.(route, 'HEARTBEAT.md'))?.replaceAll('\r\n', '\n').replace(COMMENT, '');
  if (text === undefined) return undefined;
  return text.split('\n').every((line) => SCAFFOLDING.test(line.trim())) ? '' : excerpt(text.trim(), MAX_CHARS);
}
