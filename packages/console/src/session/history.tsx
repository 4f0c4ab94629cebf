import type { TranscriptInfo } from '@threadkeep/sdk';
import type { JSX } from 'preact';
import { Action, type Call } from '../action.js';
import { go, sessionHref } from '../address.js';
import { when } from '../format.js';
import { Awaited, Badge, Scrolled } from '../parts.js';
import { useCall } from '../use-call.js';

const PAGE = 100;

type Conversation = TranscriptInfo & { preview: string };

export function Resume({ sessionKey: key, sessionId }: { sessionKey: string; sessionId: string }): JSX.Element {
  async function resume(call: Call): Promise<string> {
    await call({ key, sessionId });
    go(sessionHref(key));
    return 'Resumed.';
  }
  const question = 'Archive the current conversation, and go on with this one?';
  return <Action method="sessions.resume" label="Resume" question={question} run={resume} />;
}

export function History({ sessionKey: key, limit = PAGE }: { sessionKey: string; limit?: number }): JSX.Element {
  const listing = useCall<{ conversations: Conversation[] }>('sessions.history', { key, limit }, { watch: key });
  const row = ({ sessionId, startedAt, endedAt, preview }: Conversation): JSX.Element => (
    <li key={sessionId}>
      <span class="name">
        <a href={sessionHref(key, undefined, { conversation: endedAt === undefined ? undefined : sessionId })}>
          {preview || 'No messages yet'}
        </a>
        <span class="quiet">{[when(startedAt), when(endedAt)].filter(Boolean).join(' to ')}</span>
      </span>
      {endedAt === undefined ? <Badge tone="good">Current</Badge> : <Resume sessionKey={key} sessionId={sessionId} />}
    </li>
  );
  return (
    <Scrolled label="Conversations" isReady={listing.isCurrent}>
      <p class="quiet">Each reset starts another conversation. They are listed by their last request.</p>
      <Awaited loaded={listing}>
        {({ conversations }) => (
          <>
            <ul class="card history">{conversations.map(row)}</ul>
            {conversations.length >= limit && (
              <a href={sessionHref(key, undefined, { view: 'history', limit: String(limit + PAGE) })}>Show more</a>
            )}
          </>
        )}
      </Awaited>
    </Scrolled>
  );
}
