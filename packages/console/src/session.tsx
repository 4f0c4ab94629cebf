import type { CompactionResult } from '@threadkeep/sdk';
import type { Status } from '@threadkeep/session-methods';
import type { Timeline } from '@threadkeep/timeline';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Composer } from './composer.js';
import { Conversation, type Focus } from './conversation.js';
import { count, counted } from './format.js';
import { Action, Awaited, Gauge, Problem } from './parts.js';
import { Plot } from './plot.js';
import { useCall, useGateway } from './use-call.js';

function Actions({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const gateway = useGateway();
  async function compact(): Promise<string> {
    const { result } = await gateway.call<{ result?: CompactionResult }>('sessions.compact', { key });
    return result
      ? `Compacted: ${count(result.tokensBefore)} → ${count(result.tokensAfter)} tokens.`
      : 'Nothing to compact.';
  }
  return (
    <div class="row actions">
      <Action label="Compact" run={compact} />
      <Action
        label="Reset"
        question="Archive this conversation and start a new one?"
        run={() => gateway.call('sessions.reset', { key }).then(() => 'A new conversation has started.')}
      />
    </div>
  );
}

function Details({ sessionKey, entryId }: { sessionKey: string; entryId?: string }): JSX.Element {
  const [focus, setFocus] = useState<Focus>({ around: entryId });
  const [onlyContext, setOnlyContext] = useState(false);
  const [draft, setDraft] = useState('');
  const hasFlush = useGateway().methods.includes('sessions.flushThreshold');
  const status = useCall<Status>('status', { sessionKey }, sessionKey).data;
  const described = useCall<{ session: { sessionId: string } | null }>(
    'sessions.describe',
    { key: sessionKey },
    sessionKey,
  );
  const sessionId = described.data?.session?.sessionId;
  const timeline = useCall<Timeline>('sessions.timeline', sessionId ? { key: sessionKey } : undefined, sessionKey);
  const flush = useCall<{ tokens: number }>(
    'sessions.flushThreshold',
    hasFlush && sessionId ? { key: sessionKey } : undefined,
    sessionKey,
  );
  const { budget, context, model, modelProblem } = status ?? {};
  const compactions = timeline.data?.compactions ?? [];
  const pick = (around: Focus['around']): void => {
    setOnlyContext(false);
    setFocus({ around });
  };

  return (
    <div class="session">
      <div class="row title">
        <h1>{sessionKey}</h1>
        {context && <Gauge tokens={context.tokens} window={budget?.contextWindow} isEstimate={context.estimated} />}
        <span class="quiet">{model}</span>
      </div>
      {modelProblem && <Problem>{modelProblem}</Problem>}
      {described.data && !sessionId ? (
        <p class="empty conversation">This session starts with its first message.</p>
      ) : (
        <Awaited loaded={described.error ? { error: described.error } : timeline}>
          {(data) => (
            <>
              {data.points.length > 0 && (
                <Plot timeline={data} budget={budget} flushThreshold={flush.data?.tokens} onPick={pick} />
              )}
              <div class="row">
                <select
                  aria-label="Go to"
                  value={
                    compactions.some(({ index }) => index === focus.around)
                      ? focus.around
                      : focus.around === undefined
                        ? ''
                        : 'elsewhere'
                  }
                  onChange={({ currentTarget: { value } }) => pick(value === '' ? undefined : Number(value))}
                >
                  <option value="">The latest ({counted(compactions.length, 'compaction')})</option>
                  {compactions
                    .map(({ id, index }, place) => (
                      <option key={id} value={index}>
                        Compaction {place + 1}
                      </option>
                    ))
                    .reverse()}
                  <option value="0">The start</option>
                  <option value="elsewhere" hidden>
                    Go to…
                  </option>
                </select>
                <label>
                  <input type="checkbox" checked={onlyContext} onChange={() => setOnlyContext(!onlyContext)} /> Only
                  what the model sees
                </label>
                <Actions sessionKey={sessionKey} />
              </div>
              <button type="button" class="skip" onClick={() => document.getElementById('message')?.focus()}>
                Skip the conversation
              </button>
              <Conversation
                sessionKey={sessionKey}
                timeline={data}
                focus={focus}
                onlyContext={onlyContext}
                draft={draft}
                onFocus={setFocus}
              />
            </>
          )}
        </Awaited>
      )}
      <Composer sessionKey={sessionKey} onDraft={setDraft} onSent={() => setFocus({})} />
    </div>
  );
}

/** @param name A key, which may be a short one. */
export function Session({ name, entryId }: { name: string; entryId?: string }): JSX.Element {
  return (
    <Awaited loaded={useCall<{ key: string }>('sessions.route', { sessionKey: name })}>
      {({ key }) => <Details key={entryId} sessionKey={key} entryId={entryId} />}
    </Awaited>
  );
}
