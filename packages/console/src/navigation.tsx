import type { InboxListing } from '@threadkeep/inbox';
import type { JSX } from 'preact';
import { count } from './format.js';
import { Badge } from './parts.js';
import { useCall, useGateway } from './use-call.js';

/** Each with the method that it cannot do without. */
const PAGES = [
  { page: '', title: 'Sessions', method: 'sessions.list' },
  { page: 'inbox', title: 'Inbox', method: 'inbox.list' },
  { page: 'cost', title: 'Cost', method: 'sessions.costs' },
  { page: 'cleanup', title: 'Cleanup', method: 'sessions.cleanup' },
  { page: 'plugins', title: 'Plugins', method: 'plugins.list' },
];

export function Navigation({ page: current }: { page: string }): JSX.Element {
  const { methods } = useGateway();
  const dead = useCall<{ inbox: InboxListing }>('health', {}, { pollMs: 3000 }).data?.inbox.dead;
  return (
    <nav aria-label="Console">
      {PAGES.filter(({ method }) => methods.includes(method)).map(({ page, title }) => (
        <a
          key={page}
          href={`#/${page}`}
          aria-current={page === (current === 'session' ? '' : current) ? 'page' : undefined}
        >
          {title}
          {page === 'inbox' && !!dead && (
            <Badge tone="bad">
              {count(dead)}
              <span class="unseen"> given up</span>
            </Badge>
          )}
        </a>
      ))}
    </nav>
  );
}
