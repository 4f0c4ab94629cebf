import { isTapped, keyOfName } from '@threadkeep/conventions';
import type { Host, LoopSession, MessageFormat, Models } from '@threadkeep/sdk';
import { isTracing, untilAborted } from '@threadkeep/util';
import type { LRUCache } from 'lru-cache';
import { annotate, readAnnotated } from './annotations.js';
import { nativeAsStored, planAsStored } from './as-stored.js';
import { LoopCall } from './call.js';
import type { Erasures, Pin } from './erasures.js';
import { modelsOf } from './housekeeping.js';
import { readHistory, readKnownHistory, readMessages } from './items.js';
import { type Held, storeFull, storeNew } from './recognise.js';
import { markSettled, readSettled, settleBranch } from './settled.js';
import { describeTool, RECALL_TOOLS, runTool } from './tools.js';
import { traceCall } from './traced-call.js';
import type { Trees } from './tree.js';
import type { Views } from './views.js';

/** What all sessions share, and the scope that this one was named with. */
export interface Parts {
  host: Host;
  trees: Trees;
  erasures: Erasures;
  views: Views;
  /** The models that sessions were lent, by key. */
  lent: LRUCache<string, Models>;
  recallScope?: string;
}

/** @param pin Binds the session to one conversation. */
export function createSession(parts: Parts, name: string, pin?: Pin): LoopSession {
  const { host, erasures, recallScope } = parts;
  const key = keyOfName(name);

  function hold<Native, Result>(
    format: MessageFormat<Native>,
    work: (held: Held<Native>) => Promise<Result>,
  ): Promise<Result> {
    const engine = host.engine(key, { verbatim: true });
    return engine.batch((session) => work({ ...parts, name, engine, session, format }));
  }

  return {
    name,
    key,
    async begin(plan) {
      const { signal } = plan;
      signal?.throwIfAborted();
      // Without a tap the call takes its place in the session's lane at once.
      const stored = isTapped(host, 'beforeStore') ? await planAsStored(host, key, plan) : plan;
      const scope = { ...parts, name, key, plan: stored };
      const begun = new LoopCall(scope, pin).begin();
      const beginning = isTracing() ? begun.then((call) => traceCall(scope, call)) : begun;
      return signal ? untilAborted(beginning, signal) : beginning;
    },
    async store(format, messages, history) {
      const bound = pin ?? erasures.pin(key);
      await hold(format, async (held) => {
        const { session } = held;
        const { items } = readHistory(format, await nativeAsStored(host, key, format, messages));
        const given = items.map(({ message }) => message);
        if (bound.isErased(session) || (await erasures.continuesErased(session, given))) return;
        await (history === 'new' ? storeNew : storeFull)(held, items);
        await settleBranch(session);
        bound.bind(session);
      });
    },
    asStored: (format, messages) => nativeAsStored(host, key, format, messages),
    read: (format) => hold(format, async (held) => (pin?.isErased(held.session) ? [] : readSettled(held))),
    readAnnotated: (format) => readAnnotated(host, key, format),
    annotate: (annotations) => annotate(parts, key, annotations),
    lendModel: (callers) => void parts.lent.set(key, modelsOf(host, callers)),
    update(format, change) {
      const bound = pin ?? erasures.pin(key);
      return hold(format, async (held) => {
        const { engine, session, trees } = held;
        if (bound.isErased(session)) {
          await erasures.noteCalls(key, readMessages(format, change([])));
          return [];
        }
        const settled = await readSettled(held);
        const known = new Set(settled);
        const messages = await nativeAsStored(host, key, format, change(settled));
        const tree = await trees.of(session);
        const { items } = readKnownHistory(
          tree.files,
          format,
          messages,
          messages.filter((each) => !known.has(each)),
        );
        const path = tree.follow(items);
        const given = items.map(({ message }) => message);
        if (path.length < items.length && (await erasures.continuesErased(session, given))) {
          bound.markErased();
          return [];
        }
        if (!session.row) await engine.append([]);
        // Leaving the branch takes two writes, and a crash between them must not shorten the conversation.
        const leaf = tree.nodeAt(session.branch.at(-1)?.id ?? null);
        if (leaf !== tree.root && !path.some((node) => node === leaf)) await markSettled(held);
        await storeFull(held, items);
        await settleBranch(session);
        bound.bind(session);
        return [...messages];
      });
    },
    pin() {
      const own = erasures.pin(key);
      const isErased = async (): Promise<boolean> => own.isErased({ row: await host.use('storage').get(key) });
      return { ...createSession(parts, name, own), isErased };
    },

    recallTools: () =>
      RECALL_TOOLS.flatMap((toolName) => host.registered('tools').get(toolName) ?? []).map((tool) => ({
        name: tool.name,
        description: describeTool(tool, recallScope),
        parameters: tool.parameters,
        run: (args, call) => runTool(host, key, tool, args, { ...call, recallScope }),
      })),
  };
}
