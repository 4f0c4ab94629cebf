import { agentIdOf, type Host, type Route, type RowPatch, type SessionChange, type SessionRow } from '@threadkeep/sdk';
import { asDrafts, countMessages, outgoingMessages } from '@threadkeep/transcript';

/** Of the child's window, when no plugin gives a budget. */
const DEFAULT_SHARE = 0.75;

/** The change that starts a child from its parent's context; undefined if there is none, or it is too large for the child's model. */
export async function forkChange(host: Host, route: Route, patch: RowPatch = {}): Promise<SessionChange | undefined> {
  const parent = route.parentKey === undefined ? undefined : await host.read(route.parentKey);
  if (!parent?.row || parent.branch.length === 0) return undefined;

  // The child has the parent's text, so it starts with the parent's choice of provider.
  const { providerOverride, modelOverride, modelOverrideSource, turnModel } = parent.row;
  const childPatch = patch.modelOverride
    ? patch
    : { ...patch, providerOverride, modelOverride, modelOverrideSource, turnModel };
  const child = { key: route.key, agentId: agentIdOf(route.key), row: childPatch as SessionRow, branch: [], bytes: 0 };
  const room = async (): Promise<number> => {
    const report = await host.find('compactor')?.inspect(child, route);
    return report
      ? report.budget.threshold - report.size.tokens
      : (await host.use('models').chain(child.agentId, child.row))[0].contextWindow * DEFAULT_SHARE;
  };
  if (countMessages(outgoingMessages(parent.branch), host.use('tokenizer')) > (await room().catch(() => Infinity))) {
    host.log.info({ sessionKey: route.key }, 'The parent session is too large to fork, so this one starts on its own.');
    return undefined;
  }
  return {
    rotate: { previous: 'archive', topicId: route.topicId, forkOf: { key: parent.key } },
    append: asDrafts(parent.branch),
    patch: { ...childPatch, parentSessionKey: parent.key, forkedFromParent: true },
  };
}
