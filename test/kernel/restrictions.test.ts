import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, z } from '@threadkeep/sdk';
import { describe, expect, test } from 'vitest';
import { serveGateway } from '../support/served.js';
import { boot, MAIN, plugin } from '../support/kernel.js';
import { isFlushRequest } from '../support/summaries.js';

const ALL = ['read', 'list', 'write', 'recall_search', 'recall_read', 'reminder', 'Roll'];
const dice = plugin('dice', (api) =>
  api.registerTool(defineTool({ name: 'Roll', description: '', parameters: z.object({}), run: () => '4' })),
);
const names = (tools) => tools.map(({ name }) => name);
const except = (...left) => ALL.filter((name) => !left.includes(name));
const agentWith = (rest) => ({ agents: { list: [{ id: 'Main', ...rest }, { id: 'other' }] } });

/** Writes a file at its first chance, whether or not it was offered the tool. */
const writer = (path) => (request) =>
  request.messages.at(-1).role === 'user'
    ? { toolCalls: [{ name: 'write', arguments: { path, content: 'x' } }] }
    : 'ok';

describe('tool restrictions', () => {
  test.each([
    [{}, ALL],
    [{ tools: { deny: ['write'] } }, except('write')],
    [{ tools: { deny: [' WRITE ', 'recall_*', 'roll', 'cron'] } }, ['read', 'list']],
    [{ tools: { deny: ['*'] } }, []],
    [{ tools: { deny: ['group:fs'] } }, except('read', 'list', 'write')],
    [{ tools: { deny: ['group:plugins', 'group:memory'] } }, ['read', 'list', 'write', 'reminder']],
    [{ tools: { deny: ['group:automation'] } }, except('reminder')],
    [{ tools: { deny: ['dice', 'r.ad'] } }, except('Roll')],
    [{ tools: { allow: ['read', 'write'], deny: ['write'] } }, ['read']],
    [{ tools: { allow: ['exec'] } }, []],
    [{ tools: { allow: [] } }, []],
    [{ tools: { profile: 'minimal' } }, []],
    [{ tools: { profile: 'minimal', alsoAllow: ['read'] } }, ['read']],
    [{ tools: { profile: 'messaging' } }, ['recall_search', 'recall_read']],
    [{ tools: { profile: 'coding' } }, except('Roll')],
    [{ tools: { profile: 'minimal' }, ...agentWith({ tools: { profile: 'full' } }) }, ALL],
    [{ tools: { deny: ['write'] }, ...agentWith({ tools: { allow: ['write', 'read'] } }) }, ['read']],
    [agentWith({ tools: { deny: ['write'] } }), except('write')],
    [{ agents: { defaults: { memorySearch: { enabled: false } } } }, except('recall_search', 'recall_read')],
    [{ memory: { search: { sources: ['memory'] } } }, except('recall_search', 'recall_read')],
    [{ memory: { search: { sources: ['memory', 'sessions'] } } }, ALL],
    [agentWith({ memorySearch: { experimental: { sessionMemory: false } } }), except('recall_search', 'recall_read')],
    [{ plugins: { slots: { memory: 'none' } } }, except('recall_search', 'recall_read')],
    [{ plugins: { slots: { memory: 'memory-core' } } }, ALL],
    [agentWith({ memory: { search: { enabled: false } } }), except('recall_search', 'recall_read')],
    [{ memory: { search: { enabled: false } }, ...agentWith({ memory: { search: { enabled: true } } }) }, ALL],
    [{ agents: { entries: { Main: { tools: { deny: ['write'] } }, other: {} } } }, except('write')],
  ])('%j leaves %j, in turns and in toolsFor', async (config, left) => {
    const { kernel, say, requests, stateDir } = await boot({
      config,
      script: writer('made.md'),
      without: [],
      extra: [dice],
    });
    await say('go');
    expect([names(requests[0].tools), names(kernel.toolsFor(await kernel.resolve()))]).toEqual([left, left]);
    expect(existsSync(join(stateDir, 'workspace/made.md'))).toBe(left.includes('write'));
  });

  test('one agent’s rules leave another alone, and apply to the tools of someone else’s loop', async () => {
    const { kernel } = await boot({ config: agentWith({ tools: { deny: ['group:runtime'] } }) });
    const model = { provider: 'own', id: 'm', api: 'own', contextWindow: 100_000 };
    const tools = ['exec', 'look'].map((name) => ({ name, description: '', parameters: {} }));
    const offered = async (agentId) =>
      names((await kernel.engine('main', { agentId }).context({ model, tools })).tools);
    expect([await offered('main'), await offered('other')]).toEqual([['look'], ['exec', 'look']]);
  });

  test.each([
    [[], ['read', 'write']],
    [['read'], ['write']],
    [['write'], undefined],
  ])('with %j denied, the memory flush has %j', async (deny, left) => {
    const script = (request) => (isFlushRequest(request) ? writer('memory/2027-01-05.md')(request) : 'ok');
    const { say, requests, stateDir, clock } = await boot({ config: { tools: { deny } }, script, without: [] });
    await say('Remember the tulips.');
    // While the conversation is cached, a flush is offered its tools.
    clock.advance(10 * 60_000);
    await say('/new');
    expect(requests.find(isFlushRequest)?.tools.map(({ name }) => name)).toEqual(left);
    expect(existsSync(join(stateDir, 'workspace/memory/2027-01-05.md'))).toBe(left !== undefined);
  });

  test.each([
    [['*'], [], ['read', 'list', 'write']],
    [['read'], [], ['read']],
    [['group:fs'], [], ['read', 'list', 'write']],
    [[], [], []],
    [['read', 'group:fs'], ['tool-policy'], ['read']],
  ])('a job with toolsAllow %j, without %j, has %j, and so has its flush', async (toolsAllow, without, left) => {
    const { call, kernel, requests, stateDir } = await boot({
      script: writer('made.md'),
      without: ['recall', ...without],
    });
    const { id } = await call('cron.add', {
      schedule: { kind: 'every', everyMs: 3_600_000 },
      payload: { kind: 'agentTurn', message: 'go', toolsAllow },
    });
    await call('cron.run', { id, wait: true });
    await call('cron.run', { id });
    await kernel.idle();
    const turns = requests.filter((request) => !isFlushRequest(request));
    expect(turns.map(({ tools }) => names(tools))).toEqual([left, left, left, left]);
    expect(requests.flatMap(({ tools }) => names(tools)).filter((name) => !left.includes(name))).toEqual([]);
    const results = (await kernel.read(`agent:main:cron:${id}`)).branch.map(({ message }) => message);
    expect([
      results.find((each) => each?.role === 'toolResult').isError,
      existsSync(join(stateDir, 'workspace')),
    ]).toEqual([!left.includes('write'), left.includes('write')]);
  });

  test('a reload applies a new restriction, and refuses one that it cannot enforce', async () => {
    const { kernel, composition } = await boot();
    const offered = async () => names(kernel.toolsFor(await kernel.resolve(MAIN)));
    const config = { tools: { deny: ['write'] } };
    await kernel.reload({ ...composition, config });
    expect(await offered()).toEqual(['read', 'list', 'reminder']);
    const plugins = composition.plugins.filter(({ name }) => name !== 'tool-policy');
    await expect(kernel.reload({ plugins, config })).rejects.toThrow(/tools\.deny .*"tool-policy"/);
    await expect(kernel.reload({ ...composition, config: { tools: { byProvider: { a: {} } } } })).rejects.toThrow(
      'tools.byProvider',
    );
    expect(await offered()).toEqual(['read', 'list', 'reminder']);
  });
});

describe('a restriction that nothing enforces', () => {
  const deny = { deny: ['write'] };
  const telegram = (settings) => ({ channels: { telegram: settings } });

  test.each([
    ['tools.profile', { tools: { profile: 'readonly' } }],
    ['tools.deny.0', { tools: { deny: ['group:files'] } }],
    ['tools.deny', { tools: { deny: 'write' } }],
    ['tools.byProvider', { tools: { byProvider: { openai: deny } } }],
    ['tools.toolsBySender', { tools: { toolsBySender: { '*': deny } } }],
    ['tools.sandbox.tools', { tools: { sandbox: { tools: deny } } }],
    ['tools.subagents.tools', { tools: { subagents: { tools: deny } } }],
    ['agents.list.0.tools.byProvider', agentWith({ tools: { byProvider: { openai: deny } } })],
    ['agents.list.0.sandbox.mode', agentWith({ sandbox: { mode: 'all' } })],
    ['agents.defaults.tools.deny', { agents: { defaults: { tools: deny } } }],
    ['tools.deny', { agents: { entries: { main: { tools: deny } } } }, ['tool-policy']],
    ['keep one', { agents: { list: [], entries: { main: { tools: deny } } } }],
    ['channels.telegram.groups.*.tools', telegram({ groups: { '*': { tools: deny } } })],
    ['channels.telegram.groups.5.groupPolicy', telegram({ groups: { 5: { groupPolicy: 'disabled' } } })],
    ['channels.telegram.direct.7.toolsBySender', telegram({ direct: { 7: { toolsBySender: { '*': deny } } } })],
    ['commands.text', { commands: { text: false } }],
    ['hooks.allowedAgentIds', { hooks: { allowedAgentIds: [] } }],
    ['tools.deny', { tools: deny }, ['tool-policy']],
    ['tools.deny', { tools: deny, plugins: { deny: ['tool-policy'] } }],
    ['agents.list.0.tools.profile', agentWith({ tools: { profile: 'minimal' } }), ['tool-policy']],
    ['memory.search.sources', { memory: { search: { sources: ['memory'] } } }, ['tool-policy']],
    ['plugins.slots.memory', { plugins: { slots: { memory: 'none' } } }, ['tool-policy']],
    ['session.sendPolicy', { session: { sendPolicy: { default: 'deny' } } }, ['delivery']],
    ['tools.dney', { tools: { dney: ['write'] } }, ['tool-policy']],
    ['agents.list.0.tools.dney', agentWith({ tools: { dney: ['write'] } }), ['tool-policy']],
    ['session.sendpolicy', { session: { sendpolicy: { default: 'deny' } } }],
    ['Tools.deny', { Tools: deny }],
    ...Object.entries({
      'gateway.tls': { enabled: true },
      'gateway.auth.mode': 'trusted-proxy',
      'gateway.auth.password': 'secret',
      'gateway.auth.rateLimit': { maxAttempts: 3 },
      'gateway.auth.identityScopes': { ada: ['operator.read'] },
      'gateway.roles': { default: 'guest' },
      'gateway.mode': 'remote',
      'gateway.reload.mode': 'off',
      'gateway.http.securityHeaders.strictTransportSecurity': 'max-age=600',
      'gateway.http.endpoints.chatCompletions.maxBodyBytes': 1000,
      proxy: { enabled: true, proxyUrl: 'http://proxy.invalid' },
      'channels.telegram.proxy': 'socks5://proxy.invalid',
      'channels.telegram.groups.5.topics.7.agentId': 'other',
      'channels.telegram.direct.7.requireTopic': true,
      'channels.defaults.heartbeatVisibility.showAlerts': false,
      'channels.modelByChannel': { telegram: { 5: 'local/m' } },
      'models.providers.local.request.tls': { ca: 'pem' },
      'agents.defaults.modelPolicy.allow': ['local/m'],
      'agents.defaults.heartbeat.directPolicy': 'block',
      'messages.groupChat.visibleReplies': 'message_tool',
      'plugins.entries.observer.hooks.allowConversationAccess': false,
      'logging.redactPatterns': ['\\d{16}'],
      'session.maintenance.preserveRecent': '7d',
      'attachments.ttlHours': 24,
      // Keys that no release of OpenClaw has yet.
      'gateway.allowedNetworks': ['10.0.0.0/8'],
      'gateway.auth.secondFactor': true,
      'hooks.requireSignature': true,
      'tools.requireApproval': ['write'],
      'commands.denyFrom': ['sms:eve'],
      'security.readOnly': true,
      'channels.telegram.blockFrom': ['7'],
      'channels.telegram.accounts.shop.groups.5.adminsOnly': true,
    }).map(([key, value]) => [key, key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value)]),
    ['bindings.0.match.roles', { bindings: [{ agentId: 'other', match: { channel: 'discord', roles: ['1'] } }] }],
    ['plugins.allow', { plugins: { allow: ['telegram'] } }],
    ['plugins.enabled', { plugins: { enabled: false } }],
  ])('refuses the start: %s (%#)', async (key, config, without = []) => {
    await expect(boot({ config, without })).rejects.toMatchObject({
      code: 'CONFIG_INVALID',
      message: expect.stringContaining(key),
    });
  });

  test('values that forbid nothing start, and so does a key that a plugin takes on', async () => {
    const enforcer = plugin('enforcer', () => {}, { config: { 'tools.toolsBySender': z.unknown() } });
    const config = {
      tools: { profile: 'full', deny: [], byProvider: {}, toolsBySender: { '*': deny }, web: { enabled: false } },
      commands: { text: true, native: 'auto' },
      gateway: { mode: 'local', tls: { enabled: false }, auth: { mode: 'token' }, tailscale: { mode: 'off' } },
      hooks: { enabled: false, requireSignature: true },
      proxy: { enabled: false },
      channels: {
        telegram: { groups: { 5: { allowFrom: ['1'] } } },
        discord: { enabled: false, guilds: { 1: { tools: deny } } },
      },
      ...agentWith({ sandbox: { mode: 'all', workspaceAccess: 'ro' } }),
    };
    const { say } = await boot({ config, without: ['tool-policy', 'telegram'], extra: [enforcer] });
    expect((await say('hi')).status).toBe('answered');
  });

  test.each([
    [{ plugins: { entries: { absent: { hooks: { allowPromptInjection: false } } } } }],
    [{ agents: { defaults: { memorySearch: { enabled: false, sources: ['memory'] } } } }],
    [{ agents: { defaults: { memorySearch: { enabled: false } } } }, ['tool-policy', 'recall']],
    [{ channels: { whatsapp: { heartbeat: { showAlerts: false }, groups: { 5: { tools: deny } } } } }],
    [{ channels: { modelByChannel: { whatsapp: { 5: 'local/m' } } } }],
    [{ bindings: [{ agentId: 'main', match: { channel: 'msteams', teamId: 'T' } }] }],
    [telegram({ proxy: '' })],
    [{ tools: { alsoAllow: ['read'] } }, ['tool-policy']],
    [{ gateway: { tls: { enabled: true } }, hooks: { allowedAgentIds: [] } }, ['gateway']],
  ])('starts if it restricts nothing that runs: %j', async (config, without = []) => {
    expect((await (await boot({ config, without })).say('hi')).status).toBe('answered');
  });

  test('is refused for a channel that a plugin of another name registers', async () => {
    const bridge = plugin('bridge', (api) => api.registerChannel({ id: 'whatsapp', deliver: async () => {} }));
    const config = { channels: { whatsapp: { groups: { 5: { tools: deny } } } } };
    await expect(boot({ config, extra: [bridge] })).rejects.toThrow('channels.whatsapp.groups.5.tools');
  });

  describe('that a plugin declares', () => {
    const restrictions = {
      enforced: [{ path: /^spending\.limit$/, fix: 'add the "till" plugin' }],
      unsupported: [{ path: /^spending\.approval$/, harmless: [false], fix: 'nobody is asked' }],
      guardedSections: { spending: 'currency limit approval' },
    };
    const till = plugin('till', () => {}, {
      restrictions,
      config: { spending: z.object({ limit: z.number().optional() }) },
    });
    const off = { plugins: { deny: ['till'] } };

    test.each([
      ['spending.approval', { spending: { approval: true } }],
      ['spending.limt', { spending: { limt: 5 } }],
      ['spending.limit', { spending: { limit: 5 }, ...off }],
    ])('refuses the start and a reload: %s', async (key, config) => {
      await expect(boot({ config, extra: [till] })).rejects.toThrow(key);
      const { kernel, composition } = await boot({ extra: [till] });
      await expect(kernel.reload({ ...composition, config })).rejects.toThrow(key);
    });

    test.each([
      [{ spending: { limit: 5, approval: false, currency: 'EUR' } }],
      [{ spending: { approval: true, limt: 5 }, ...off }],
    ])('starts with %j', async (config) => {
      expect((await (await boot({ config, extra: [till] })).say('hi')).status).toBe('answered');
    });

    test('holds for a plugin that replaces the bundled one', async () => {
      const config = { gateway: { tls: { enabled: true } } };
      const replaced = { config, without: ['gateway', 'endpoint'], extra: [plugin('gateway', () => {})] };
      await expect(boot(replaced)).rejects.toThrow('gateway.tls');
    });
  });

  test('a program’s plugin that the config turns off by name is not set up', async () => {
    const config = { plugins: { deny: ['dice'], entries: { workspace: { enabled: false } } } };
    const { kernel } = await boot({ config, extra: [dice] });
    expect([...kernel.registered('tools').keys()]).toEqual(['reminder']);
  });
});

test('with `models.mode: "replace"`, a built-in provider does not exist', async () => {
  const { kernel } = await boot({ script: null, config: { models: { mode: 'replace' } } });
  await expect(kernel.use('models').resolve('openai/gpt-4o')).rejects.toThrow('Unknown model');
});

test.each([true, false])(
  'OpenClaw’s `chatCompletions.enabled: %s` decides whether there is an endpoint',
  async (enabled) => {
    const { http } = await serveGateway({
      config: { gateway: { port: 0, http: { endpoints: { chatCompletions: { enabled } } } } },
    });
    expect((await http('/sessions/a/v1/chat/completions', {}, 'wrong')).status).toBe(enabled ? 401 : 404);
  },
);
