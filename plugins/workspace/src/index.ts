import { join } from 'node:path';
import { agentIdOf, definePlugin, messageOf, type Plugin, type Route, ThreadkeepError } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { Area } from './area.js';
import { fileNotes } from './notes.js';
import { type AgentWorkspace, config, workspaceOf } from './settings.js';
import { sharedNotes } from './shared-notes.js';
import { readText, readTools, writeTool } from './tools.js';

async function readInstructions(folder: string): Promise<string> {
  const file = join(folder, 'AGENTS.md');
  try {
    return (await readText(file)).replaceAll('\r\n', '\n').trim();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return '';
    // Running without the operator's rules would be worse than not running.
    throw new ThreadkeepError('WORKSPACE_UNREADABLE', `Cannot read ${file}: ${messageOf(error)}`);
  }
}

/** Gives the agent a folder to work in, and puts that folder's AGENTS.md in the system prompt. */
export const workspace: Plugin = definePlugin({
  name: 'workspace',
  ...BUNDLED,
  uses: ['storage', 'records'],
  provides: ['workspace'],
  config,
  setup(api) {
    const { stateDir } = api;
    const of = (route: Route): AgentWorkspace => workspaceOf(agentIdOf(route.key), api.config, stateDir);
    const areaOf = (route: Route): Area => new Area(of(route).folder, stateDir, route);

    // A session has one set of notes, whoever started the turn.
    const notes = sharedNotes(
      api,
      stateDir,
      fileNotes((route) => areaOf({ ...route, confined: false })),
    );
    api.provide('workspace', { access: (route) => of(route).access, ...notes });
    for (const tool of readTools(areaOf))
      api.registerTool({
        ...tool,
        offeredTo: (route) => of(route).access !== 'none',
        run: (args, context) => notes.catchUp(context.route).then(() => tool.run(args, context)),
      });
    api.registerTool({ ...writeTool(areaOf), offeredTo: (route) => of(route).access === 'rw' });

    api.on(
      'prepareContext',
      async (request, { route }) => {
        const parts = [await readInstructions(of(route).folder), request.system];
        return { ...request, system: parts.filter(Boolean).join('\n\n') };
      },
      { order: 'pre' },
    );
  },
});
