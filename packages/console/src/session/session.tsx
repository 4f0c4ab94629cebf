import type { CompactionResult } from '@threadkeep/sdk';
import type { SessionSummary, Status } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action, type Call } from '../action.js';
import { go, type Query, sessionHref, useTitle } from '../address.js';
import { SessionCost } from '../costs.js';
import { count, counted, shortKey } from '../format.js';
import { useOutbox } from '../outbox.js';
import { Awaited, Gauge } from '../parts.js';
import { useCall, useGateway } from '../use-call.js';
import { Chat, type ChatProps, forgetDraft } from './chat.js';
import { History, Resume } from './history.js';
import { Request } from './request.js';

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** On a narrow screen they are behind one button. */
function Actions({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const outbox = useOutbox();
  const [isOpen, setOpen] = useState(false);

  async function compact(call: Call, instructions: string): Promise<string> {
    const params = { key, instructions: instructions.trim() || undefined };
    const { result } = await call<{ result?: CompactionResult }>(params);
    return result
      ? `Compacted: ${count(result.tokensBefore)} → ${count(result.tokensAfter)} tokens.`
      : 'Nothing to compact.';
  }
  async function reset(call: Call): Promise<string> {
    await call({ key });
    go(sessionHref(key));
    return 'A new conversation has started.';
  }
  async function exportAll(call: Call): Promise<string> {
    const stem = shortKey(key).replace(/[^\w.-]+/g, '-');
    const name = `${stem.slice(0, 100)}.json`;
    download(name, JSON.stringify(await call({ key }), null, 2));
    return `Exported as ${name}.`;
  }
  async function erase(call: Call): Promise<string> {
    const { erased, kept } = await call<{ erased: string[]; kept: { what: string; why: string }[] }>({ key });
    erased.forEach(forgetDraft);
    outbox.discard(({ sessionKey }) => erased.includes(sessionKey));
    go('#/', { replace: true });
    const leftovers = kept.map(({ what, why }) => ` Not erased: ${what}, because ${why}.`);
    return `Erased ${counted(erased.length, 'session')}.${leftovers.join('')}`;
  }

  const memory = /^agent:[^:]+:main$/.test(key) ? ' That includes MEMORY.md and the daily notes.' : '';
  return (
    <>
      <button type="button" class="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Actions
      </button>
      <div class={`row actions${isOpen ? ' open' : ''}`}>
        <Action
          method="sessions.compact"
          label="Compact"
          question="Replace the older messages of the current conversation by a summary now. They stay on disk."
          field="What should the summary keep? (optional)"
          run={compact}
        />
        <Action
          method="sessions.reset"
          label="Reset"
          question="Archive the session’s current conversation, and start a new one?"
          run={reset}
        />
        <Action method="sessions.export" label="Export" run={exportAll} />
        <Action
          method="sessions.erase"
          label="Erase"
          question={`Delete all that is stored for ${key}, its earlier conversations, threads and forks too?${memory} This cannot be undone.`}
          isDestructive
          run={erase}
        />
      </div>
    </>
  );
}

const VIEWS = [
  { view: undefined, title: 'Conversation', method: 'sessions.page' },
  { view: 'model', title: 'Model’s view', method: 'sessions.request' },
  { view: 'cost', title: 'Cost', method: 'sessions.costs' },
  { view: 'history', title: 'History', method: 'sessions.history' },
];

interface ViewProps {
  sessionKey: string;
  entryId?: string;
  query: Query;
}

/** A link to a message names no conversation, so it still works after a reset. */
function Located({
  sessionKey: key,
  entryId,
  query,
  currentId,
  budget,
  onShown,
}: ViewProps & Pick<ChatProps, 'currentId' | 'budget' | 'onShown'>): JSX.Element {
  const needsLocating = entryId !== undefined && !query.conversation && currentId !== undefined;
  const located = useCall<{ isFound: boolean; sessionId?: string }>(
    'sessions.locate',
    needsLocating ? { key, entryId } : undefined,
    { watch: key },
  );
  if (needsLocating && !located.data) return <Awaited loaded={located}>{() => undefined}</Awaited>;
  const found = needsLocating ? located.data : undefined;
  const named = query.conversation ?? found?.sessionId;
  const sessionId = named === currentId ? undefined : named;
  const isMissing = found?.isFound === false && located.isCurrent;
  const index = /^\d+$/.test(query.at ?? '') ? Number(query.at) : undefined;
  return (
    <>
      {isMissing && (
        <p class="notice">That message is no longer stored. This is the end of the current conversation.</p>
      )}
      {sessionId && currentId && (
        <div class="notice row">
          <span>
            This is an earlier conversation. <a href={sessionHref(key)}>Go to the current one</a>
          </span>
          <Resume sessionKey={key} sessionId={sessionId} />
        </div>
      )}
      <Chat
        key={sessionId}
        shown={{ key, sessionId }}
        currentId={currentId}
        target={isMissing ? undefined : (entryId ?? index)}
        searched={query.q}
        budget={budget}
        onShown={onShown}
      />
    </>
  );
}

function Details(props: ViewProps): JSX.Element {
  const { sessionKey: key, entryId, query } = props;
  const { methods } = useGateway();
  const described = useCall<{ session: SessionSummary | null }>('sessions.describe', { key }, { watch: key });
  const session = described.data?.session;
  const views = VIEWS.filter(({ method }) => methods.includes(method));
  const current = session ? views.find(({ view }) => view === query.view) : undefined;
  // Counting a large context keeps the gateway busy for a moment, so the messages go first.
  const [hasShownMessages, setHasShownMessages] = useState(false);
  const mayCount = hasShownMessages || session === null || current?.view !== undefined;
  const status = useCall<Status>('status', mayCount ? { sessionKey: key } : undefined, { watch: key });
  const { budget, context, model, modelProblem } = status.data ?? {};
  const name = session?.label ?? session?.subject;
  useTitle(name ?? shortKey(key), current?.view ? current.title : query.conversation && 'Earlier');

  function content(): JSX.Element {
    if (current?.view === 'model') return <Request sessionKey={key} />;
    if (current?.view === 'cost') return <SessionCost sessionKey={key} />;
    if (current?.view === 'history') return <History sessionKey={key} limit={Number(query.limit) || undefined} />;
    return (
      <Located {...props} currentId={session?.sessionId} budget={budget} onShown={() => setHasShownMessages(true)} />
    );
  }

  return (
    <div class="session">
      <div class="heading">
        <div class="identity">
          <h1>{key}</h1>
          <div class="meta">
            {name && <b>{name}</b>}
            {session && context && (
              <Gauge tokens={context.tokens} window={budget?.contextWindow} isEstimate={context.estimated} />
            )}
            <span class="roomy">{model}</span>
          </div>
        </div>
        {session && <Actions sessionKey={key} />}
        {session && (
          <nav class="tabs" aria-label="Session">
            {views.map(({ view, title }) => (
              <a
                key={title}
                href={sessionHref(key, entryId, { ...query, view, limit: undefined })}
                aria-current={view === current?.view ? 'page' : undefined}
              >
                {title}
              </a>
            ))}
          </nav>
        )}
      </div>
      {modelProblem && <p class="notice">{modelProblem}</p>}
      <Awaited loaded={described}>{content}</Awaited>
    </div>
  );
}

/** @param name A key, which may be a short one. */
export function Session({ name, entryId, query }: { name: string; entryId?: string; query: Query }): JSX.Element {
  return (
    <Awaited loaded={useCall<{ key: string }>('sessions.route', { sessionKey: name })}>
      {({ key }) => <Details sessionKey={key} entryId={entryId} query={query} />}
    </Awaited>
  );
}
