import type { CompactionMark, Dropped, Item, ShownCall } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action, type Call } from '../action.js';
import { go, sessionHref } from '../address.js';
import { compactionReason, count, counted, eventName, oneLine, percent, when } from '../format.js';
import { Awaited, Badge } from '../parts.js';
import { Markdown, Text } from '../text.js';
import { useCall } from '../use-call.js';
import type { Shown } from './place.js';

interface ToolCallProps {
  /** Either may be on another page, or never have come. */
  call?: ShownCall;
  result?: Item;
  isPicked?: boolean;
  /** For the closed line, in place of the arguments. */
  gist?: string;
}

/** A call and its result, as one line that opens. */
export function ToolCall({ call, result, isPicked, gist }: ToolCallProps): JSX.Element {
  const given = Object.entries(call?.arguments ?? {});
  const opening = call ? given.map(([, value]) => oneLine(value, 120)).join('  ') : oneLine(result?.text ?? '', 120);
  return (
    <details class={`call${isPicked && result ? ' picked' : ''}`} open={isPicked || undefined} tabIndex={-1}>
      <summary>
        <b>{call?.name ?? result?.label}</b>
        <span class="gist">{gist ?? opening}</span>
        {result?.isError && <Badge tone="bad">Failed</Badge>}
        {result && !result.isError && <span class="quiet size">{counted(result.text.split('\n').length, 'line')}</span>}
      </summary>
      <dl>
        {given.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Text tag="pre">{value}</Text>
            </dd>
          </div>
        ))}
        {result && (
          <div>
            <dt>Result{result.images > 0 && `, with ${counted(result.images, 'image')}`}</dt>
            <dd>
              <Text tag="pre">{result.text || 'No output'}</Text>
            </dd>
          </div>
        )}
      </dl>
    </details>
  );
}

const UNSENT = { stopped: 'Stopped', failed: 'Broke off', note: 'Note' };

function speakerOf({ kind, label }: Item): string {
  if (kind === 'user') return label ?? 'User';
  return kind === 'assistant' ? 'Agent' : eventName(label);
}

function Meta({ item, href }: { item: Item; href: string }): JSX.Element {
  const { time, images, tokens, model, withheld, unsent, isCancelled, inContext, isError } = item;
  return (
    <div class="meta">
      <b>{speakerOf(item)}</b>
      <a class="quiet" href={href} title="The address of this message, which shows all of it" tabIndex={-1}>
        {when(time) || 'Link'}
      </a>
      {images > 0 && <span>{counted(images, 'image')}</span>}
      {isCancelled && <Badge tone="warn">Stopped before an answer</Badge>}
      {withheld && <Badge tone="warn">Withheld: {withheld}</Badge>}
      {unsent && <Badge tone={unsent === 'note' ? '' : 'warn'}>{UNSENT[unsent]}; the model is not shown it</Badge>}
      {!inContext && !unsent && !isError && <Badge>Left the context</Badge>}
      {tokens && (
        <span class="tokens" title={model}>
          {count(tokens.prompt)} in ({percent(tokens.cached, tokens.prompt)} cached), {count(tokens.output)} out
        </span>
      )}
    </div>
  );
}

interface MessageProps {
  item: Item;
  /** The results of its calls, by the call's id. */
  results: ReadonlyMap<string, Item>;
  pickedId?: string;
  href: string;
}

export function Message({ item, results, pickedId, href }: MessageProps): JSX.Element {
  const { id, kind, time, text, thinking, toolCalls, isError } = item;
  if (kind === 'tool') return <ToolCall result={item} isPicked={id === pickedId} />;
  if (kind === 'flush')
    return (
      <div class="meta">
        <b>Memory flush</b>
        <span>{isError ? `failed: ${text}` : 'a silent turn for taking notes'}</span>
        <span>{when(time)}</span>
      </div>
    );
  return (
    <>
      <Meta item={item} href={href} />
      {thinking && (
        <details class="thinking">
          <summary>Thinking</summary>
          <div class="text">{thinking}</div>
        </details>
      )}
      {text && (kind === 'assistant' ? <Markdown>{text}</Markdown> : <Text tag="div">{text}</Text>)}
      {toolCalls.map((call, place) => {
        const result = results.get(call.id);
        const isPicked = pickedId !== undefined && result?.id === pickedId;
        return <ToolCall key={place} call={call} result={result} isPicked={isPicked} />;
      })}
    </>
  );
}

function Losses({ messages, identifiers, requests }: Dropped): JSX.Element {
  if (messages === 0) return <p>The messages that it replaced, if any, are not in this session’s transcripts.</p>;
  const more = ({ lost, examples }: Dropped['requests'], which: string): string =>
    lost > examples.length ? ` The ${examples.length} ${which}:` : '';
  return (
    <>
      <p>{counted(messages, 'message')} left the context, and stay on disk.</p>
      <p>
        The summary lacks {count(identifiers.lost)} of {counted(identifiers.total, 'identifier')}.
        {more(identifiers, 'most mentioned')}
      </p>
      <p class="chips">
        {identifiers.examples.map((identifier) => (
          <code key={identifier}>{identifier}</code>
        ))}
      </p>
      <p>
        It quotes {count(requests.total - requests.lost)} of {counted(requests.total, 'request')}
        {requests.lost > 0 ? ', and not these.' : '.'}
        {more(requests, 'latest')}
      </p>
      <ul>
        {requests.examples.map((request, place) => (
          <li key={place}>{request}</li>
        ))}
      </ul>
    </>
  );
}

export function Compaction({
  shown,
  item,
  mark,
  isOpen,
}: {
  shown: Shown;
  item: Item;
  mark?: CompactionMark;
  isOpen: boolean;
}): JSX.Element {
  const [wantsLosses, setWantsLosses] = useState(false);
  const { key } = shown;
  const dropped = useCall<Dropped>('sessions.dropped', wantsLosses ? { ...shown, checkpointId: item.id } : undefined);
  async function restore(call: Call): Promise<string> {
    await call({ key, checkpointId: item.id });
    go(sessionHref(key));
    return 'Restored.';
  }
  return (
    <>
      <div class="meta">
        <b>Compaction</b>
        {mark && (
          <span>
            {count(mark.tokensBefore)} → {mark.tokensAfter === undefined ? '?' : count(mark.tokensAfter)} tokens
          </span>
        )}
        <span>{[mark?.provider, compactionReason(mark?.reason), when(item.time)].filter(Boolean).join(' · ')}</span>
        {mark?.degraded && <Badge tone="warn">Degraded</Badge>}
        {item.inContext && <Badge tone="good">In the context</Badge>}
      </div>
      <details open={isOpen || undefined}>
        <summary>Summary</summary>
        <Markdown>{item.text}</Markdown>
      </details>
      <details onToggle={(event) => setWantsLosses(event.currentTarget.open)}>
        <summary>What it dropped</summary>
        {wantsLosses && <Awaited loaded={dropped}>{Losses}</Awaited>}
      </details>
      <Action
        method="sessions.compaction.restore"
        label="Restore to before this"
        question="Wind the session back to just before this compaction? Later messages stay in the previous transcript."
        run={restore}
      />
    </>
  );
}
