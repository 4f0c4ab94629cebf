import { defineTool, type Message, type Route, type Tool, type Workspace, z } from '@threadkeep/sdk';
import { supportedBy } from '@threadkeep/summarize';
import { textOf } from '@threadkeep/transcript';
import { newLines } from '@threadkeep/util';

const BULLET = /^\s*(?:[-*•]|\d+[.)])\s+(?=\S)/;

/** Models often send the whole note again, so known lines are dropped. Returns how many were new. */
export async function addLines(
  text: string,
  workspace: Workspace,
  route: Route,
  date: string,
  signal: AbortSignal,
): Promise<number> {
  const lines = newLines(text, await workspace.readNote(route, date));
  signal.throwIfAborted();
  if (lines.length > 0) await workspace.appendNote(route, date, lines.join('\n'));
  return lines.length;
}

/** For a model that cannot call tools: the notes in a reply that is a list, with at most a line before it and one after. */
export function bulletsIn(reply: string, conversation: readonly Message[]): string {
  const lines = reply.split('\n').filter((line) => line.trim());
  if (!lines.slice(1, -1).every((line) => BULLET.test(line))) return '';
  // Such models are small, and a note that one invents would be believed for days.
  const source = conversation.filter(({ role }) => role !== 'assistant').map(textOf);
  const bullets = lines.filter((line) => BULLET.test(line)).map((line) => line.replace(BULLET, '- '));
  return supportedBy(source.join('\n'), bullets).join('\n');
}

/** All that a flush can do: read the day's note, and add to it. */
export function noteTools(workspace: Workspace, route: Route, date: string): Tool[] {
  const note = workspace.notePath(route, date);
  const check = (path: string): void => {
    if (![note, `memory/${date}.md`].includes(path.replace(/^\.\//, '')))
      throw new Error(`Only ${note} can be used now.`);
  };
  const read = defineTool({
    name: 'read',
    description: `Read ${note}.`,
    parameters: z.object({ path: z.string() }),
    async run({ path }) {
      check(path);
      return (await workspace.readNote(route, date)) || '[empty]';
    },
  });
  const write = defineTool({
    name: 'write',
    description: `Append to ${note}. What is already there stays.`,
    parameters: z.object({ path: z.string(), content: z.string() }),
    async run({ path, content }, { signal }) {
      check(path);
      return `Appended ${await addLines(content, workspace, route, date, signal)} new lines to ${note}.`;
    },
  });
  return [read, write];
}
