import type { CleanupReport } from '@threadkeep/maintenance';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { useTitle } from './address.js';
import { count, counted } from './format.js';
import { Awaited, Scrolled } from './parts.js';
import { useCall } from './use-call.js';

function Plan({ agentId, beforeCount, rows, files, history, warnings }: CleanupReport): JSX.Element {
  const lines = [
    ...rows.map(({ key, reason }) => ['session', key, reason, '']),
    ...files.map(({ kind, name, reason, bytes }) => [kind, name, reason, `${count(bytes)} bytes`]),
  ];
  return (
    <section key={agentId}>
      <h2>Agent {agentId}</h2>
      <p>
        {lines.length > 0
          ? `It would remove ${count(rows.length)} of ${counted(beforeCount, 'session')}, and ${counted(files.length, 'file')}.`
          : `Nothing to remove from ${counted(beforeCount, 'session')}.`}
      </p>
      {warnings.map((warning) => (
        <p key={warning} class="notice">
          {warning}
        </p>
      ))}
      {history.length > 0 && (
        <div class="notice">
          <b>History that would be deleted for good</b>
          <div class="text">{history.map(({ text }) => text).join('\n')}</div>
        </div>
      )}
      {lines.length > 0 && (
        <ul class="card plan" aria-label="What would be removed">
          {lines.map(([kind, name, reason, size]) => (
            <li key={`${kind} ${name}`}>
              <span class="name">{name}</span>
              <span class="quiet">{[kind, reason, size].filter(Boolean).join(' · ')}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function Cleanup(): JSX.Element {
  // The same parameters as the command below has. A cleanup of files alone sends no event.
  const params = { dryRun: true, enforce: true, allAgents: true };
  const preview = useCall<{ stores: CleanupReport[] }>('sessions.cleanup', params, { pollMs: 2000 });
  const plans = useMemo(() => preview.data?.stores.map(Plan), [JSON.stringify(preview.data)]);
  useTitle('Cleanup');
  return (
    <Scrolled label="Cleanup" isReady={preview.isCurrent}>
      <h1>Cleanup</h1>
      <p class="quiet">
        A preview, which removes nothing. <code>threadkeep sessions cleanup --all-agents --enforce</code> carries it
        out.
      </p>
      <Awaited loaded={preview}>
        {({ stores }) => (stores.length > 0 ? plans : <p class="empty">There are no sessions to clean up.</p>)}
      </Awaited>
    </Scrolled>
  );
}
