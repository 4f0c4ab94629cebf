import { definePlugin } from '@threadkeep/sdk';
import { isFlushRequest } from '../../support/summaries.js';
import { fetchTool } from './agent.js';
import { pluginProvider } from './housekeepers.js';
import { marksIn, stampsIn } from './text.js';

const marksByMessage = new WeakMap();
const marksOf = (message) =>
  marksByMessage.get(message) ?? marksByMessage.set(message, marksIn(JSON.stringify(message.content))).get(message);

/** The simulation's own plugin: its tool, its provider, and its view of what the product does. */
export function observer(world) {
  const { oracle, stalls, tally } = world;

  function watchRequest(request, { turn, session }) {
    const { messages, tools } = request;
    if (turn) {
      const [stamp] = stampsIn(JSON.stringify(messages[0].content));
      oracle.checkRequest({ marks: messages.flatMap(marksOf), stamp });
    } else if (isFlushRequest(request)) {
      // Each flush makes its own tools, which tells it from another however many requests it takes.
      oracle.flushing(tools[0], session.branch);
    }
    return request;
  }

  function count({ type, result, status, reason }) {
    const wentWrong = result?.degraded || type === 'compactionFailed' || status === 'failed';
    if (wentWrong && world.faults === 0 && !/cancel|abort|dropped|shutting/i.test(reason))
      oracle.fail('housekeeping', `${type} though every model worked: ${reason ?? `degraded. ${world.lastWarning}`}`);
    if (type === 'compacted') tally('compactions', result.reason);
    if (type === 'compacted') tally('summaries', result.degraded ? 'degraded' : result.provider);
    if (type === 'compactionFailed') tally('summaries', 'failed or dropped');
    if (type === 'flushed') tally('flushes', status);
    if (type === 'flushed' && status !== 'skipped') oracle.flushEnded();
  }

  return definePlugin({
    name: 'simulation',
    setup(api) {
      api.registerTool(fetchTool(world));
      api.registerCompactionProvider(pluginProvider(world));
      api.on('beforeCompact', ({ hurry }) => stalls.follow(hurry));
      api.on('prepareContext', watchRequest, { order: 'repair' });
      api.on('event', count);
    },
  });
}
