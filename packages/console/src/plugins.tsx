import type { PluginInfo } from '@threadkeep/sdk';
import type { JSX } from 'preact';
import { Awaited } from './parts.js';
import { useCall } from './use-call.js';

const TITLES: Record<string, string> = {
  hooks: 'Hooks',
  slots: 'Slots',
  compactionProviders: 'Providers',
  tools: 'Tools',
  commands: 'Commands',
  channels: 'Channels',
  methods: 'Methods',
};

function Card({ name, version, hooks, registers }: PluginInfo): JSX.Element {
  const lists = Object.entries({ hooks, ...registers }).filter(([, names]) => names.length > 0);
  return (
    <article key={name} class="item">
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
  return (
    <>
      <h1>Plugins</h1>
      <p class="quiet">In the order in which they were set up.</p>
      <div class="cards">
        <Awaited loaded={useCall<{ plugins: PluginInfo[] }>('plugins.list', {})}>
          {({ plugins }) => plugins.map(Card)}
        </Awaited>
      </div>
    </>
  );
}
