import { resolveExactly } from '@threadkeep/conventions';
import { agentIdOf, definePlugin, type Plugin, type Route } from '@threadkeep/sdk';
import { BUNDLED, ifMissing, Lanes } from '@threadkeep/util';
import { Area } from './area.js';
import { Folders } from './folders.js';
import { fileOwnerOf, KeyFiles } from './key-files.js';
import { fileNotes, SharedNotes } from './notes.js';
import { PromptFiles } from './prompt-files.js';
import { type AgentWorkspace, config, workspaceOf } from './settings.js';
import { readText, readTools, writeTool } from './tools.js';

export * from './date-time.js';

/** Gives the agent a folder to work in, and puts that folder's AGENTS.md and its like in the system prompt. */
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

    const folders = new Folders(api.config, stateDir);
    const keyFiles = new KeyFiles(folders, stateDir);

    // A session has one set of notes, whoever started the turn.
    const files = fileNotes((route) => areaOf({ ...route, confined: false }), keyFiles);
    const notes = new SharedNotes(api, files, keyFiles);
    api.provide('workspace', {
      access: (route) => of(route).access,
      notePath: (route, date) => files.notePath(route, date),
      noteDates: (route) => notes.catchUp(route).then(() => files.noteDates(route)),
      readNote: (route, date) => notes.catchUp(route).then(() => files.readNote(route, date)),
      readDay: (route, date) => notes.catchUp(route).then(() => files.readDay(route, date)),
      readFile: async (route, path) => readText(await areaOf(route).locate(path)).catch(ifMissing),
      appendNote: (route, date, lines) => notes.append(route, date, lines),
      syncNotes: (route) => notes.sync(route),
      rememberAgent: (agentId) => folders.remember(agentId),
      syncErasures: (signal) => notes.applyErasures(signal),
    });
    for (const tool of readTools(areaOf))
      api.registerTool({
        ...tool,
        offeredTo: (route) => of(route).access !== 'none',
        run: (args, context) => notes.catchUp(context.route).then(() => tool.run(args, context)),
      });

    const promptFiles = new PromptFiles(api, of, areaOf);
    // A cancelled turn does not wait for its tool, so an erasure has to.
    const writes = new Lanes();
    const write = writeTool(areaOf, keyFiles);
    api.registerTool({
      ...write,
      offeredTo: (route) => of(route).access === 'rw',
      run: (args, context) =>
        writes.run(context.route.key, async () => {
          await notes.catchUp(context.route);
          return promptFiles.duringWrite(context.route, async () => write.run(args, context));
        }),
    });

    api.on('eraseSession', (erasure) =>
      writes.run(erasure.route.key, () => {
        promptFiles.forget(erasure.route.key);
        return notes.erase(erasure);
      }),
    );
    api.on('exportSession', async ({ route, add }) => {
      add('workspace', await keyFiles.export(fileOwnerOf(route)));
      add('sharedNotes', await notes.logged(route));
    });
    api.on('event', async (event) => {
      if (event.type === 'relayed' && event.what === 'erased')
        await notes.catchUp(await resolveExactly(api, event.sessionKey));
    });
    api.onServe(() => {
      api.background('Noting the workspaces', async () => {
        for (const agentId of folders.configuredAgents()) await folders.remember(agentId);
      });
      if (api.find('storage')?.isShared) api.background('Erasing notes', (signal) => notes.applyErasures(signal));
    });

    api.on(
      'prepareContext',
      async (request, { route, session, turn, isScreening }) => {
        if (route.verbatim || isScreening || turn?.message.lightContext) return request;
        const parts = [await promptFiles.section(route, session.row, request.model.contextWindow), request.system];
        return { ...request, system: parts.filter(Boolean).join('\n\n') };
      },
      { order: 'pre' },
    );
  },
});
