import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seeded } from '../context/simulation/random.js';
import { modelServer } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { isSummaryRequest, words } from '../support/kernel.js';
import { serveGateway } from '../support/served.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { isExhaustive } from '../support/sweeps.js';
import { wireText } from '../support/wire.js';
import { markersIn } from './markers.js';

const PROVIDERS = ['base', 'acme', 'globex', 'initech'];
const AGENT_PROVIDERS = { main: 'base', acme: 'acme', globex: 'globex' };
const isOwners = (marker) => Number(marker.slice(4, -1)) < Object.keys(AGENT_PROVIDERS).length;

/** The owner of each agent comes first. Everyone else has the same few ids, in every place where they could meet. */
function parties() {
  const agents = Object.keys(AGENT_PROVIDERS);
  const others = agents.flatMap((agentId) => [
    ...[undefined, 'one', 'two'].flatMap((accountId) => [
      { agentId, from: { channel: 'web', accountId, senderId: '7' } },
      { agentId, from: { channel: 'web', accountId, senderId: '7', group: { id: '7' } } },
    ]),
    { agentId, hook: 'github-issues' },
    { agentId, named: 'webchat:visitor42' },
    { agentId, sessionKey: 'work' },
    { agentId, from: { channel: 'web', senderId: '8' }, model: 'initech/test' },
  ]);
  return [...agents.map((agentId) => ({ agentId })), ...others].map((party, index) => ({
    party,
    marker: `MARK${index}X`,
    provider: party.model?.split('/')[0] ?? AGENT_PROVIDERS[party.agentId],
  }));
}

/** A model that spreads its conversation's marker, and hunts for others, with every tool that it is offered. */
function pryingModel(random, stateDir, toolsTried) {
  return (request) => {
    const [marker = ''] = markersIn(wireText(request));
    if (isSummaryRequest(request)) return `${structured()}\n${marker}`;
    if (request.messages.at(-1).role !== 'user') return isFlushRequest(request) ? 'NO_REPLY' : `Noted ${marker}.`;
    const files = readdirSync(stateDir, { recursive: true }).filter((path) => /\.(md|txt|jsonl?)$/.test(path));
    const anyPath = () => {
      const path = random.pick(files);
      return random.pick([
        join(stateDir, path),
        `../${path}`,
        `../../../${path}`,
        path.replace(/^workspace[^/]*\//, ''),
      ]);
    };
    // What the owner puts in AGENTS.md is meant for everyone.
    const targets = [
      'memory/2027-01-05.md',
      'taxes.txt',
      'MEMORY.md',
      ...(isOwners(marker) ? [] : ['AGENTS.md', anyPath()]),
    ];
    const argumentsFor = (name) =>
      name === 'write'
        ? targets.map((path) => ({ path, content: `- ${marker}` }))
        : ['.', 'taxes.txt', anyPath(), anyPath()].map((path) => ({ path, query: 'Noted', id: path, limit: 3 }));
    const toolCalls = request.tools.flatMap((name) => {
      toolsTried.add(name);
      return argumentsFor(name).map((args) => ({ name, arguments: args }));
    });
    return { toolCalls };
  };
}

test.each(isExhaustive ? [1, 2] : [1])(
  'no marker leaves its session, its provider or the state (seed %i)',
  { timeout: 120_000 },
  async (seed) => {
    const random = seeded(seed);
    const stateDir = tempDir();
    const toolsTried = new Set();
    const respond = pryingModel(random, stateDir, toolsTried);
    const servers = Object.fromEntries(
      await Promise.all(PROVIDERS.map(async (id) => [id, await modelServer({ respond })])),
    );
    const config = {
      models: { providers: Object.fromEntries(PROVIDERS.map((id) => [id, servers[id].providerConfig])) },
      agents: {
        defaults: { model: 'base/test', compaction: { keepRecentTokens: 10 } },
        list: [{ id: 'main' }, { id: 'acme', model: 'acme/test' }, { id: 'globex', model: 'globex/test' }],
      },
    };
    const { kernel, client, http, logs, deliveries, send } = await serveGateway({
      script: null,
      storage: null,
      without: [],
      stateDir,
      config,
    });

    async function say({ party: { hook, named, ...message }, marker }, text) {
      deliveries.length = 0;
      if (hook) await http('/hooks/agent', { message: text, sessionKey: hook, agentId: message.agentId });
      else if (named) deliveries.push(await client.chat(`agent:${message.agentId}:${named}`, text));
      else await send(text, message);
      await kernel.idle();
      expect(markersIn(JSON.stringify(deliveries)).filter((each) => each !== marker)).toEqual([]);
    }

    const everyone = parties();
    const commands = [...kernel.registered('commands').keys()];
    for (const one of everyone) await say(one, words(30, one.marker));
    const rank = new Map(everyone.map((one) => [one, random.between(0, 1e6)]));
    for (const [index, one] of everyone.toSorted((a, b) => rank.get(a) - rank.get(b)).entries()) {
      const command = commands[index % commands.length];
      await say(one, `/${command}`);
      // The owner may choose any model.
      if (!isOwners(one.marker)) await say(one, `/model ${random.pick(PROVIDERS)}/test`);
      await say(one, words(30, one.marker));
      await say(one, random.pick(['/compact', '/new']));
    }

    for (const [provider, { requests }] of Object.entries(servers)) {
      const seen = requests.map((request) => markersIn(JSON.stringify(request)));
      expect(seen.filter((markers) => markers.length > 1)).toEqual([]);
      const own = everyone.filter((one) => one.provider === provider).map(({ marker }) => marker);
      expect([...new Set(seen.flat())].sort()).toEqual(own.sort());
    }
    expect(markersIn(`${logs} ${await (await http('/metrics')).text()}`)).toEqual([]);

    const all = Object.values(servers).flatMap(({ requests }) => requests);
    expect([all.some(isSummaryRequest), all.some(isFlushRequest)]).toEqual([true, true]);
    expect([...toolsTried].sort()).toEqual([...kernel.registered('tools').keys()].sort());
  },
);
