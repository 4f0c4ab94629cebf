import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { textBlock } from '@threadkeep/transcript';
import { parseObject, stringOf } from '@threadkeep/util';
import { findStateDir } from '../config/file.js';
import { openThreadkeep, type Threadkeep, type ThreadkeepOptions, type ThreadkeepSession } from '../open.js';
import { wrapProvider } from './provider.js';
import type { Context, ExtensionApi, Provider, Registry } from './types.js';

/** What pi loads as an extension. It is given pi's `ExtensionAPI`. */
export type PiExtension = (pi: object) => void;

interface Opened {
  keep: Threadkeep;
  /** @param reason Why pi shuts its session down. */
  end(this: void, reason: string | undefined): Promise<void>;
}

/** One of pi's sessions, from its start to its shutdown. */
interface Running extends Opened {
  session: ThreadkeepSession;
  /** By their ids, with the way back to what pi had before. */
  providers: Map<string, { wrapped: Provider; restore(): void }>;
}

const nameOf = (sessionManager: Context['sessionManager']): string => `pi:${sessionManager.getSessionId()}`;

/** A virtual model routes each request to a provider that is not known beforehand. Compaction is then left to pi. */
const isVirtual = ({ model }: Context): boolean => model?.api === 'pi-virtual';

async function open(options: ThreadkeepOptions, { hasUI, ui, sessionManager }: Context): Promise<Opened> {
  // A line on standard error would tear pi's screen.
  const write = (line: string): void => ui.notify(`Threadkeep: ${stringOf(parseObject(line)?.msg)}`, 'warning');
  const isSaved = sessionManager.getSessionFile() !== undefined;
  // Only one process can use a directory, and people run several of pi at once, perhaps beside a gateway.
  const stateDir = isSaved
    ? join(findStateDir(options.stateDir), 'pi', encodeURIComponent(sessionManager.getSessionId()))
    : await mkdtemp(join(tmpdir(), 'threadkeep-pi-'));
  const keep = await openThreadkeep({ ...(hasUI && { log: { write } }), ...options, stateDir });
  return {
    keep,
    async end(reason) {
      // What pi does not save, as with `--no-session`, is not kept here either.
      if (!isSaved) return keep.close({ cancel: true }).finally(() => rm(stateDir, { recursive: true, force: true }));
      const closing = keep.close();
      if (reason === 'quit') return closing;
      // The next session starts at once, and a summary that is under way ends behind it.
      closing.catch(() => {});
    },
  };
}

function borrow(keep: Threadkeep, { sessionManager }: Context): Opened {
  return {
    keep,
    async end(reason) {
      if (reason !== 'reload' && !sessionManager.getSessionFile()) await keep.session(nameOf(sessionManager)).erase();
    },
  };
}

function restorerOf(registry: Registry, id: string): () => void {
  const native = registry.getRegisteredNativeProvider(id);
  const config = registry.getRegisteredProviderConfig(id);
  return () => {
    if (native) registry.registerProvider(native);
    else if (config) registry.registerProvider(id, config);
    else registry.unregisterProvider(id);
  };
}

/** The user may change the model, and another extension its provider, at any time. */
function wrapCurrentProvider({ keep, session, providers }: Running, context: Context): void {
  const { model, modelRegistry: registry, sessionManager } = context;
  const provider = model && !isVirtual(context) && registry.getProvider(model.provider);
  if (!provider) return;
  const known = providers.get(model.provider);
  if (known && known.wrapped === registry.getRegisteredNativeProvider(model.provider)) return;
  const tokenizer = keep.kernel.use('tokenizer');
  const wrapped = wrapProvider(provider, { id: sessionManager.getSessionId(), session, tokenizer });
  providers.set(model.provider, { wrapped, restore: restorerOf(registry, model.provider) });
  registry.registerProvider(wrapped);
}

function install(pi: ExtensionApi, given: ThreadkeepOptions | Threadkeep): void {
  let running: Running | undefined;

  pi.on('session_start', async (_event, context) => {
    if (running) return;
    const opened = 'kernel' in given ? borrow(given, context) : await open(given, context);
    const session = opened.keep.session(nameOf(context.sessionManager));
    running = { ...opened, session, providers: new Map() };
    for (const tool of session.recallTools())
      pi.registerTool({
        name: tool.name,
        label: tool.name,
        description: tool.description,
        parameters: tool.parameters,
        execute: async (callId, args, signal) => ({
          content: [textBlock(await tool.run(args, { callId, signal }))],
          details: undefined,
        }),
      });
  });

  pi.on('turn_start', (_event, context) => running && wrapCurrentProvider(running, context));

  pi.on('session_before_compact', ({ reason }, context) => {
    if (!running || isVirtual(context)) return undefined;
    if (reason === 'manual') context.ui.notify('Threadkeep compacts this session when that is due.', 'info');
    return { cancel: true };
  });

  // A refresh repeats pi's last call, which would be taken for a new answer to the same messages.
  pi.on('cache_warming_decision', () => running && { action: 'stop' });

  pi.on('session_shutdown', async ({ reason }, { modelRegistry }) => {
    if (!running) return;
    const { end, providers } = running;
    running = undefined;
    for (const [id, provider] of providers)
      if (modelRegistry.getRegisteredNativeProvider(id) === provider.wrapped) provider.restore();
    await end(reason);
  });
}

/**
 * The extension, with plugins and config of your own. It opens and closes Threadkeep with each of pi's sessions, unless it is given one that is open.
 * @example
 * export default threadkeepExtension({ plugins: [mine], config: { agents: { defaults: { compaction: { provider: 'mine' } } } } });
 */
export function threadkeepExtension(options: ThreadkeepOptions | Threadkeep = {}): PiExtension {
  return (pi) => install(pi as ExtensionApi, options);
}

/** The extension with no set-up, for `pi -e`. */
export const defaultExtension: PiExtension = threadkeepExtension();
