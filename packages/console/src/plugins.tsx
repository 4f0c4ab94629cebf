import type { PluginInfo } from '@threadkeep/sdk';
import type { JSX } from 'preact';
import { useTitle } from './address.js';
import { Awaited, Scrolled, Stat } from './parts.js';
import { useCall } from './use-call.js';

const TITLES: Record<string, string> = {
  hooks: 'Hooks',
  slots: 'Slots',
  compactionProviders: 'Providers',
  fileFormats: 'File formats',
  tools: 'Tools',
  toolSources: 'Tool sources',
  commands: 'Commands',
  channels: 'Channels',
  methods: 'Methods',
};

function Card({ name, version, hooks, registers }: PluginInfo): JSX.Element {
  const lists = Object.entries({ hooks, ...registers }).filter(([, names]) => names.length > 0);
  return (
    <article key={name} class="card">
      <h2>
        {name} <span class="quiet">{version}</span>
      </h2>
      {lists.map(([kind, names]) => (
        <p key={kind} class="chips">
          <span class="quiet">{TITLES[kind]}</span>{' '}
          {names.map((each) => (
            <code key={each}>{each}</code>
          ))}
        </p>
      ))}
      {lists.length === 0 && <p class="quiet">Registers nothing under this config.</p>}
    </article>
  );
}

export function Plugins(): JSX.Element {
  const listing = useCall<{ plugins: PluginInfo[] }>('plugins.list', {}, { pollMs: 5000 });
  const compaction = useCall<{ provider: string; model?: string; isEnabled: boolean }>(
    'compaction.provider',
    {},
    { pollMs: 5000 },
  ).data;
  useTitle('Plugins');
  return (
    <Scrolled label="Plugins" isReady={listing.isCurrent}>
      <h1>Plugins</h1>
      {compaction && (
        <dl class="stats">
          <Stat name="Compaction provider in force">{compaction.provider}</Stat>
          <Stat name="Model for summaries">{compaction.model ?? 'The session’s own'}</Stat>
          <Stat name="Automatic compaction">{compaction.isEnabled ? 'On' : 'Off'}</Stat>
        </dl>
      )}
      <p class="quiet">In the order in which they were set up.</p>
      <div class="cards">
        <Awaited loaded={listing}>{({ plugins }) => plugins.map(Card)}</Awaited>
      </div>
    </Scrolled>
  );
}
