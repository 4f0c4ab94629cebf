import { defineTool, type Route, type Tool, type Workspace, z } from '@threadkeep/sdk';
import { newLines } from '@threadkeep/util';

/** All that a flush can do: read the day's note, and add to it. Models often send the whole note again, so known lines are dropped. */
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
      const lines = newLines(content, await workspace.readNote(route, date));
      signal.throwIfAborted();
      if (lines.length > 0) await workspace.appendNote(route, date, lines.join('\n'));
      return `Appended ${lines.length} new lines to ${note}.`;
    },
  });
  return [read, write];
}
