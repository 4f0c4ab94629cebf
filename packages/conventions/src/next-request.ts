import type { Host, ModelRequest, Route, Snapshot } from '@threadkeep/sdk';
import { outgoingMessages } from '@threadkeep/transcript';
import { sizingModel } from './session-models.js';

/**
 * The request that a session's next turn starts from: its entries in their stored shapes, as the `prepareContext`
 * taps leave them. It holds no lane and stores nothing. The plugin that calls it must use the `models` slot.
 * @param callersPrompt For a session under a caller's own loop, whose system prompt and tools come with each call.
 */
export async function nextRequest(
  host: Host,
  session: Snapshot,
  route: Route,
  callersPrompt: Pick<ModelRequest, 'system' | 'tools'> = { system: '', tools: [] },
): Promise<ModelRequest> {
  const verbatim = route.verbatim ?? session.row?.verbatim;
  const request = {
    ...(verbatim ? callersPrompt : { system: '', tools: host.toolsFor(route) }),
    model: await sizingModel(host.use('models'), session),
    thinkingLevel: session.row?.thinkingLevel,
    messages: outgoingMessages(session.branch),
  };
  return host.call('prepareContext', request, { route: { ...route, verbatim }, session });
}
