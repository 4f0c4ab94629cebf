import { createKernel, defaultPlugins } from '@threadkeep/library';
import { startModelServer } from '@threadkeep/testkit';
import { isSummaryRequest } from '../../support/kernel.js';
import { isFlushRequest } from '../../support/summaries.js';
import { answer } from './agent.js';
import { stamped, summarise, takeNotes } from './housekeepers.js';
import { observer } from './observer.js';
import { strictScriptedModel } from './scripted.js';
import { configFor, WIRES } from './setup.js';

/** Starts the default plugins on the world's state directory, against a strict model. */
export async function startGateway(world) {
  const { setup, stateDir, clock, oracle, tally } = world;
  const wire = WIRES[setup.dialect];
  // Each request repeats the history.
  const counts = new Map();
  const count = (text) => counts.get(text) ?? counts.set(text, tokenizer.countText(text)).get(text);
  const options = {
    ...wire,
    contextWindow: setup.window,
    countTokens: (text) => Math.floor(count(text) * setup.countScale),
    respond(request) {
      tally('requests', setup.dialect);
      if (isSummaryRequest(request)) return summarise(world, request);
      return isFlushRequest(request) ? takeNotes(world, request) : answer(world, request);
    },
  };
  const model = wire ? await startModelServer(options) : strictScriptedModel(options);

  const plugins = defaultPlugins.map((plugin) => {
    if (plugin.name === 'compaction-extractive') return stamped(plugin, world);
    return plugin.name === 'models' && !wire ? model.plugin : plugin;
  });
  const kernel = await createKernel({
    plugins: [...plugins, observer(world)],
    config: configFor(setup, wire && model),
    stateDir,
    clock,
    env: {},
    log: { write: (line) => void (world.lastWarning = JSON.parse(line).msg) },
  });
  const tokenizer = kernel.use('tokenizer');

  function checkRequests() {
    for (const reason of model.rejections.splice(0)) oracle.fail('request', reason);
    model.requests.length = 0;
  }
  return {
    kernel,
    checkRequests,
    async close(how) {
      await world.stalls.drain(kernel.close(how));
      await model.close();
      checkRequests();
    },
  };
}
