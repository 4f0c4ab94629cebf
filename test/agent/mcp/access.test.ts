import { describe, expect, test } from 'vitest';
import { LONG, MAIN } from '../../support/kernel.js';
import { isFlushRequest } from '../../support/summaries.js';
import { tool } from './protocol.js';
import { bootMcp, caller, httpServer, mcpNames } from './support.js';

const OWNER = { channel: 'web', senderId: 'ada' };
const STRANGER = { channel: 'web', senderId: 'eve' };
const owners = { commands: { ownerAllowFrom: ['web:ada'] } };

describe('who is offered an MCP server', () => {
  const messages = [
    ['the owner in a direct chat', { from: OWNER }, true],
    ['the owner’s job', { system: 'cron', sessionKey: 'cron:1', owner: true }, true],
    ['the owner’s sub-agent', { sessionKey: 'subagent:1', parentSessionKey: MAIN, owner: true }, true],
    ['the owner in a group', { from: { ...OWNER, group: { id: 'g' } } }, false],
    ['a job in that group', { system: 'cron', sessionKey: 'web:group:g', owner: true }, false],
    ['a stranger', { from: STRANGER }, false],
    ['the owner in the stranger’s session', { sessionKey: 'web:direct:eve', owner: true }, false],
    ['a webhook', { system: 'hook' }, false],
    ['a webhook in the main session', { system: 'hook', sessionKey: MAIN }, false],
    ['a session that a caller names', { sessionKey: 'named' }, false],
  ];

  test.each(['owner', 'everyone'])('with offerTo %s', async (offerTo) => {
    const server = await httpServer();
    const settings = { ...server.config, ...(offerTo === 'everyone' && { offerTo }) };
    const { use, offered } = await bootMcp({ docs: settings }, { config: owners });
    for (const [who, message, isOwners] of messages) {
      const may = isOwners || offerTo === 'everyone';
      const before = server.calls().length;
      await use('docs__echo', message);
      expect([who, offered(), server.calls().length - before]).toEqual([who, may ? ['docs__echo'] : [], Number(may)]);
    }
  });

  test('the memory flush sends the conversation’s tools, and cannot run them', async () => {
    const server = await httpServer();
    const script = (request) =>
      isFlushRequest(request) && request.messages.at(-1).role === 'user'
        ? { toolCalls: [{ name: 'docs__echo', arguments: {} }] }
        : caller(request);
    const { say, requests } = await bootMcp({ docs: server.config }, { script, window: 32_000, without: [] });
    while (!requests.some(isFlushRequest) && requests.length < 20) await say(LONG);
    const flush = requests.find(isFlushRequest);
    expect(JSON.stringify(flush.tools)).toBe(JSON.stringify(requests[0].tools));
    expect([mcpNames(flush.tools), server.calls()]).toEqual([['docs__echo'], []]);
  });
});

describe('restrictions on MCP tools', () => {
  const BOTH = ['docs__drop', 'docs__echo'];
  test.each([
    [{ tools: { profile: 'coding' } }, {}, BOTH],
    [{ tools: { profile: 'messaging' } }, {}, BOTH],
    [{ tools: { profile: 'minimal' } }, {}, []],
    [{ tools: { deny: ['bundle-mcp'] } }, {}, []],
    [{ tools: { deny: ['group:plugins'] } }, {}, []],
    [{ tools: { deny: ['DOCS__*'] } }, {}, []],
    [{ tools: { deny: ['*drop'] } }, {}, ['docs__echo']],
    [{ tools: { allow: ['read', 'other__*'] } }, {}, []],
    [{ tools: { allow: ['docs__echo'] } }, {}, ['docs__echo']],
    [{ agents: { list: [{ id: 'main', tools: { deny: ['mcp'] } }] } }, {}, []],
    [{ toolsAllow: ['do*ho'] }, {}, ['docs__echo']],
    [{ toolsAllow: [] }, {}, []],
    [{}, { enabled: false }, []],
    [{}, { disabled: true }, []],
    [{}, { agents: ['other'] }, []],
    [{}, { codex: { agents: ['other'], defaultToolsApprovalMode: 'approve' } }, []],
    [{}, { toolFilter: { include: ['e*', 'drop'], exclude: ['dr*'] } }, ['docs__echo']],
  ])('%j and %j leave %j', async ({ toolsAllow, ...config }, own, left) => {
    const server = await httpServer({ tools: [tool('echo'), tool('drop')] });
    const { use, offered, call } = await bootMcp({ docs: { ...server.config, ...own } }, { config });
    await use('docs__drop', { toolsAllow });
    expect(offered()).toEqual(left);
    expect(server.calls().length).toBe(Number(left.includes('docs__drop')));
    // A server of which nothing is allowed is not even contacted.
    expect(server.seen.length > 0).toBe(left.length > 0);
    expect((await call('tools.check')).findings).toEqual([]);
  });

  test.each([
    [{ codex: { defaultToolsApprovalMode: 'prompt' } }, /defaultToolsApprovalMode is a restriction/],
    [{ disabledTools: ['drop'] }, /disabledTools is a restriction/],
    [{ toolFilter: { deny: ['drop'] } }, /toolFilter/],
  ])('%j refuses the start', async (own, reason) => {
    await expect(bootMcp({ docs: { command: 'unused', ...own } })).rejects.toThrow(reason);
  });
});

test('a tool can be denied by its server’s own name for it', async () => {
  const server = await httpServer({ tools: [tool('files.drop'), tool('echo')] });
  const { use, offered } = await bootMcp(
    { docs: server.config },
    { config: { tools: { deny: ['docs__files.drop'] } } },
  );
  await use('docs__files-drop');
  expect([offered(), server.calls()]).toEqual([['docs__echo'], []]);
});
