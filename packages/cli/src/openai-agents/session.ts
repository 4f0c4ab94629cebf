import { type LoopSession, ThreadkeepError } from '@threadkeep/sdk';
import { History } from './history.js';
import type { AgentItem } from './types.js';

const histories = new WeakMap<AgentsSession, History>();
let hasWarned = false;

export function historyOf(session: AgentsSession): History {
  const history = histories.get(session);
  if (history) return history;
  throw new ThreadkeepError(
    'BAD_ARGUMENTS',
    "This needs a session, such as new AgentsSession(keep.session('user-42')).",
  );
}

function warnOfNoModel(): void {
  if (hasWarned) return;
  hasWarned = true;
  process.emitWarning(
    'An AgentsSession is storing a conversation that nothing compacts. Wrap the model or its provider in withThreadkeep(model, session).',
    { code: 'THREADKEEP_NOT_COMPACTING' },
  );
}

/**
 * A `Session` for the OpenAI Agents SDK. It stores the conversation; a model wrapped in `withThreadkeep` compacts it.
 * @example
 * const session = new AgentsSession(keep.session('acme:user-42'));
 * const runner = new Runner({ modelProvider: withThreadkeep(new OpenAIProvider(), session) });
 * await runner.run(agent, 'Hello', { session });
 */
export class AgentsSession {
  constructor(session: LoopSession) {
    if (typeof session?.begin !== 'function')
      throw new ThreadkeepError('BAD_ARGUMENTS', "AgentsSession needs a session, such as keep.session('user-42').");
    histories.set(this, new History(session));
  }

  /** The name that `keep.session` was given. */
  async getSessionId(): Promise<string> {
    return historyOf(this).session.name;
  }

  /** The conversation, or its last `limit` items. Compacted items are included, and summaries are not. */
  async getItems<Item extends object = AgentItem>(limit = Infinity): Promise<Item[]> {
    const items = await historyOf(this).read();
    return items.slice(Math.max(0, items.length - limit)) as Item[];
  }

  /** Resolves once the items are durable. */
  async addItems(items: readonly object[]): Promise<void> {
    const history = historyOf(this);
    const added = items as readonly AgentItem[];
    if (!history.hasModel && history.wasRead && added.some(({ role }) => role === 'assistant')) warnOfNoModel();
    await history.add(added);
  }

  /** Takes back the last item. It stays in the transcript, off the branch. */
  async popItem<Item extends object = AgentItem>(): Promise<Item | undefined> {
    const history = historyOf(this);
    const items = await history.read();
    const last = items.pop();
    await history.replace(items);
    return last as Item | undefined;
  }

  /** Starts an empty conversation. The old one stays in the transcript until the session's `erase()`. */
  clearSession(): Promise<void> {
    return historyOf(this).replace([]);
  }
}
