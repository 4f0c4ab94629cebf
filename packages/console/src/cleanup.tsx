import type { CleanupReport } from '@threadkeep/maintenance';
import type { JSX } from 'preact';
import { count, counted } from './format.js';
import { Awaited } from './parts.js';
import { useCall } from './use-call.js';

const SHOWN = 500;

function Plan({ agentId, mode, beforeCount, rows, files, history, warnings }: CleanupReport): JSX.Element {
  const lines = [
    ...rows.map(({ key, reason }) => ['session', key, reason, '']),
    ...files.map(({ kind, name, reason, bytes }) => [kind, name, reason, count(bytes)]),
  ];
  return (
    <section key={agentId}>
      <h2>
        Agent {agentId} <span class="badge">mode: {mode}</span>
      </h2>
      <p>
        {lines.length > 0
          ? `It would remove ${count(rows.length)} of ${counted(beforeCount, 'session')}, and ${counted(files.length, 'file')}.`
          : `Nothing to remove from ${counted(beforeCount, 'session')}.`}
      </p>
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
      {history.length > 0 && (
        <ul aria-label="History that would be deleted">
          {history.slice(0, SHOWN).map(({ text }) => (
            <li key={text} class="name">
              {text}
            </li>
          ))}
        </ul>
      )}
      {lines.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>Kind</th>
              <th>Name</th>
              <th>Reason</th>
              <th>Bytes</th>
            </tr>
          </thead>
          <tbody>
            {lines.slice(0, SHOWN).map((cells) => (
              <tr key={cells[1]}>
                {cells.map((cell, column) => (
                  <td key={column} class={column === 1 ? 'name' : ''}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {lines.length > SHOWN && <p class="quiet">And {count(lines.length - SHOWN)} more.</p>}
    </section>
  );
}

export function Cleanup(): JSX.Element {
  const preview = useCall<{ stores: CleanupReport[] }>('sessions.cleanup', { dryRun: true, allAgents: true });
  return (
    <>
      <h1>Cleanup</h1>
      <p class="quiet">
        A preview, which removes nothing. <code>threadkeep sessions cleanup --all-agents --enforce</code> carries it
        out.
      </p>
      <Awaited loaded={preview}>
        {({ stores }) =>
          stores.length > 0 ? stores.map(Plan) : <p class="empty">There are no sessions to clean up.</p>
        }
      </Awaited>
    </>
  );
}
