import { type AgentItem, withoutRunId } from '@threadkeep/formats/openai-agents';
import type { LoopSession } from '@threadkeep/sdk';
import { badArguments } from '../adapters.js';
import { Runs } from './runs.js';

const sessions = new WeakMap<AgentsSession, Runs>();
let hasWarned = false;

export function runsOf(session: AgentsSession): Runs {
  const runs = sessions.get(session);
  if (runs) return runs;
  throw badArguments("This needs a session, such as new AgentsSession(keep.session('user-42')).");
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
  /** Has the SDK say which run each call comes from. */
  readonly acceptsRunContext = true;

  constructor(session: LoopSession) {
    if (typeof session?.begin !== 'function')
      throw badArguments("AgentsSession needs a session, such as keep.session('user-42').");
    sessions.set(this, new Runs(session));
  }

  /** The name that `keep.session` was given. */
  async getSessionId(): Promise<string> {
    return runsOf(this).session.name;
  }

  /** The conversation, or its last `limit` items. Compacted items are included, and summaries are not. */
  async getItems<Item extends object = AgentItem>(limit = Infinity, runContext?: object): Promise<Item[]> {
    const items = await runsOf(this).read(runContext);
    return items.slice(Math.max(0, items.length - limit)) as Item[];
  }

  /** Resolves once the items are durable. */
  async addItems(items: readonly object[], runContext?: object): Promise<void> {
    const runs = runsOf(this);
    const added = items as readonly AgentItem[];
    if (!runs.hasModel && runs.wasRead && added.some(({ role }) => role === 'assistant')) warnOfNoModel();
    await runs.add(added, runContext);
  }

  /** Takes back the last item. It stays in the transcript, off the branch. */
  async popItem<Item extends object = AgentItem>(runContext?: object): Promise<Item | undefined> {
    let last: AgentItem | undefined;
    await runsOf(this).change((items) => {
      last = items.at(-1);
      return items.slice(0, -1);
    }, runContext);
    return (last && withoutRunId(last)) as Item | undefined;
  }

  /** Starts an empty conversation. The old one stays in the transcript until the session's `erase()`. */
  clearSession(runContext?: object): Promise<void> {
    return runsOf(this).change(() => [], runContext);
  }
}
