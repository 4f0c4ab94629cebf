import type { CompactionResult } from '@threadkeep/sdk';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action } from '../action.js';
import { go, sessionHref } from '../address.js';
import { count, counted, shortKey } from '../format.js';
import { useOutbox } from '../outbox.js';
import { useGateway } from '../use-call.js';
import { forgetDraft } from './composer.js';

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** On a narrow screen they are behind one button. */
export function Actions({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const gateway = useGateway();
  const outbox = useOutbox();
  const [isOpen, setOpen] = useState(false);
  const has = (method: string): boolean => gateway.methods.includes(method);

  async function compact(instructions: string): Promise<string> {
    const params = { key, instructions: instructions.trim() || undefined };
    const { result } = await gateway.call<{ result?: CompactionResult }>('sessions.compact', params);
    return result
      ? `Compacted: ${count(result.tokensBefore)} → ${count(result.tokensAfter)} tokens.`
      : 'Nothing to compact.';
  }
  async function reset(): Promise<string> {
    await gateway.call('sessions.reset', { key });
    go(sessionHref(key));
    return 'A new conversation has started.';
  }
  async function exportAll(): Promise<string> {
    const name = `${shortKey(key)
      .replace(/[^\w.-]+/g, '-')
      .slice(0, 100)}.json`;
    download(name, JSON.stringify(await gateway.call('sessions.export', { key }), null, 2));
    return `Exported as ${name}.`;
  }
  async function erase(): Promise<string> {
    const { erased, kept } = await gateway.call<{ erased: string[]; kept: { what: string; why: string }[] }>(
      'sessions.erase',
      { key },
    );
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
        {has('sessions.compact') && (
          <Action
            label="Compact"
            question="Replace the older messages of the current conversation by a summary now. They stay on disk."
            field="What should the summary keep? (optional)"
            run={compact}
          />
        )}
        {has('sessions.reset') && (
          <Action
            label="Reset"
            question="Archive the session’s current conversation, and start a new one?"
            run={reset}
          />
        )}
        {has('sessions.export') && <Action label="Export" run={exportAll} />}
        {has('sessions.erase') && (
          <Action
            label="Erase"
            question={`Delete all that is stored for ${key}, its earlier conversations, threads and forks too?${memory} This cannot be undone.`}
            isDestructive
            run={erase}
          />
        )}
      </div>
    </>
  );
}
