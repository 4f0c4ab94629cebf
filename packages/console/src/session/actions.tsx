import type { CompactionResult } from '@threadkeep/sdk';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Action, type Call } from '../action.js';
import { go, sessionHref } from '../address.js';
import { count, counted, shortKey } from '../format.js';
import { useOutbox } from '../outbox.js';
import { forgetDraft } from './chat.js';

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** On a narrow screen they are behind one button. */
export function Actions({ sessionKey: key }: { sessionKey: string }): JSX.Element {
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
