import { agentIdOf, definePlugin, type Plugin, type Route } from '@threadkeep/sdk';
import { BUNDLED, Lanes } from '@threadkeep/util';
import { Area } from './area.js';
import { exportFiles, fileOwnerOf } from './key-files.js';
import { fileNotes, orIfMissing } from './notes.js';
import { PromptFiles } from './prompt-files.js';
import { type AgentWorkspace, config, isShared, workspaceOf } from './settings.js';
import { SharedNotes } from './shared-notes.js';
import { readText, readTools, writeTool } from './tools.js';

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

    // A session has one set of notes, whoever started the turn.
    const files = fileNotes((route) => areaOf({ ...route, confined: false }));
    const notes = new SharedNotes(api, stateDir, files, (agentId) => workspaceOf(agentId, api.config, stateDir).folder);
    api.provide('workspace', {
      access: (route) => of(route).access,
      notePath: (route, date) => files.notePath(route, date),
      noteDates: (route) => notes.catchUp(route).then(() => files.noteDates(route)),
      readNote: (route, date) => notes.catchUp(route).then(() => files.readNote(route, date)),
      readDay: (route, date) => notes.catchUp(route).then(() => files.readDay(route, date)),
      readFile: async (route, path) => readText(await areaOf(route).locate(path)).catch(orIfMissing(undefined)),
      appendNote: (route, date, lines) => notes.append(route, date, lines),
      syncNotes: (route) => notes.sync(route),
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
    const write = writeTool(areaOf);
    api.registerTool({
      ...write,
      offeredTo: (route) => of(route).access === 'rw',
      run: (args, context) =>
        writes.run(context.route.key, async () => {
          await notes.catchUp(context.route);
          return promptFiles.duringWrite(context.route, async () => write.run(args, context));
        }),
    });

    /** In a workspace that agents share, the main session's notes are the other agents' too. */
    const ownFiles = (route: Route): Route => ({
      ...route,
      main: route.main && !isShared(agentIdOf(route.key), api.config, stateDir),
    });
    api.on('eraseSession', ({ route }) =>
      writes.run(route.key, () => {
        promptFiles.forget(route.key);
        return notes.erase(ownFiles(route));
      }),
    );
    api.on('exportSession', async ({ route, add }) => {
      add('workspace', await exportFiles(of(route).folder, fileOwnerOf(ownFiles(route))));
      add('sharedNotes', await notes.logged(route));
    });
    api.on('event', async (event) => {
      if (event.type === 'relayed' && event.what === 'erased') await notes.catchUp(await api.resolve(event.sessionKey));
    });
    api.onServe(() => {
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
