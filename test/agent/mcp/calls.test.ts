import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gate, MAIN, until } from '../../support/kernel.js';
import { PIXEL, said, tool } from './protocol.js';
import { bootMcp, httpServer } from './support.js';

describe('MCP results', () => {
  test('each kind reaches the model as text or an image', async () => {
    const server = await httpServer();
    const { use } = await bootMcp({ docs: server.config });
    const image = { type: 'image', data: PIXEL, mimeType: 'image/png' };
    const cases = [
      [{ content: [] }, 'The tool ran, and returned nothing.'],
      [{ structuredContent: { ids: [7] } }, '{"ids":[7]}'],
      [{ ...said('Found one'), structuredContent: { ids: [7] } }, 'Found one\n{"ids":[7]}'],
      [{ ...said('a\n"b"'), structuredContent: { content: 'a\n"b"' } }, 'a\n"b"'],
      [{ content: [{ type: 'resource', resource: { uri: 'x://a', text: 'body' } }] }, '[x://a]\nbody'],
      [{ content: [{ type: 'resource_link', uri: 'x://a', name: 'A' }] }, '[Resource: A, x://a]'],
      [
        { content: [{ type: 'audio', data: 'AAAA', mimeType: 'audio/wav' }] },
        '[Not shown: audio, 3 bytes of audio/wav]',
      ],
    ];
    for (const [result, text] of cases) {
      server.state.call = () => result;
      expect(await use('docs__echo')).toMatchObject({ text, isError: false });
    }
    server.state.call = () => ({ ...said('No such page'), isError: true });
    expect(await use('docs__echo')).toMatchObject({ text: 'No such page', isError: true });
    server.state.call = () => ({ content: [image], structuredContent: image });
    expect((await use('docs__echo')).content).toEqual([image]);
  });

  test('a long one is shortened, and a huge one fails only its call', async () => {
    const server = await httpServer({ call: (_name, { words }) => said('word '.repeat(words)) });
    const { use } = await bootMcp({ docs: server.config });
    expect((await use('docs__echo {"words":3500000}')).text).toMatch(/more than 16 MiB/);
    const { text } = await use('docs__echo {"words":41000}');
    expect(text).toMatch(/\[Shortened from 205000 characters\]$/);
    expect(text.length).toBeLessThan(200_100);
  });

  test('no secret of the headers or the URL reaches the model, the log or doctor in an error', async () => {
    const server = await httpServer({ refuse: ({ url, headers }) => JSON.stringify([url, headers]) });
    const url = `${server.config.url.replace('//', '//ada:pass%2Fphrase@')}/path-secret-0123456789?k=query-secret`;
    const { use, say, logs, doctor } = await bootMcp({ docs: { url, headers: { 'X-Login': 'Token header-secret' } } });
    await say('hi');
    const told = [...(await doctor()), ...logs];
    const { refuse } = server.state;
    server.state.refuse = undefined;
    await doctor();
    server.state.refuse = refuse;
    told.push((await use('docs__echo')).text);

    const basic = btoa('ada:pass/phrase');
    expect(server.seen[0].headers).toMatchObject({ authorization: `Basic ${basic}`, 'x-login': 'Token header-secret' });
    expect(told).toEqual(Array(3).fill(expect.stringMatching(/HTTP 401.*\[redacted\]/)));
    expect(told.join()).not.toMatch(new RegExp(`-secret|phrase|${basic}`));
  });
});

describe('an MCP call', () => {
  const cancellations = (server) => server.seen.filter(({ method }) => method === 'notifications/cancelled');

  test('times out, or is cancelled by /stop, and the server is told', async () => {
    const server = await httpServer({ call: () => gate().opened });
    const { use, send, entries } = await bootMcp({
      docs: server.config,
      hasty: { ...server.config, requestTimeoutMs: 20 },
    });
    expect((await use('hasty__echo')).text).toMatch(/"hasty" failed: no answer came within 0.02 s/);
    const turn = send('docs__echo');
    await until(() => expect(server.calls()).toHaveLength(2));
    await send('/stop');
    expect((await turn).status).toBe('aborted');
    await until(() => expect(cancellations(server)).toHaveLength(2));
    expect(JSON.stringify(await entries(MAIN))).toContain('Cancelled while running');
  });

  test('runs once in a new session if the server has forgotten the old one', async () => {
    let runs = 0;
    const server = await httpServer({ call: () => said(`run ${++runs}`) });
    const { use } = await bootMcp({ docs: server.config });
    await use('docs__echo');
    server.sessions.clear();
    expect((await use('docs__echo')).text).toBe('run 2');
  });

  test('outlives a reload, after which only a changed server is connected anew', async () => {
    const held = gate();
    const [kept, changed] = [await httpServer({ call: () => held.opened }), await httpServer()];
    const { kernel, composition, use, offered } = await bootMcp({ kept: kept.config, changed: changed.config });
    const running = use('kept__echo');
    await until(() => expect(kept.calls()).toHaveLength(1));
    const servers = { kept: kept.config, changed: { ...changed.config, requestTimeoutMs: 5000 } };
    await kernel.reload({ ...composition, config: { mcp: { servers } } });
    held.open(said('done'));
    expect((await running).text).toBe('done');
    expect((await use('kept__echo')).text).toBe('done');
    expect([kept.sessions.size, changed.sessions.size, offered()]).toEqual([1, 2, ['kept__echo', 'changed__echo']]);
  });
});

describe('what a server lists', () => {
  test('any name becomes one that providers take, and calls the right tool', async () => {
    const names = ['a.b', 'a-b', 'A/b', '9', 'поиск', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`];
    const server = await httpServer({ tools: [...names.map((name) => tool(name)), { broken: true }, tool('9')] });
    const { say, use, offered } = await bootMcp({ '1 Docs': server.config });
    await say('hi');
    expect(offered()).toEqual(Array(names.length).fill(expect.stringMatching(/^mcp-1-Docs__[a-z][\w-]{0,51}$/i)));
    for (const name of offered()) await use(name);
    expect(
      server
        .calls()
        .map(({ params }) => params.name)
        .sort(),
    ).toEqual(names.toSorted());
    expect((await use('mcp-1-Docs__a-b')).text).toBe('["a-b",{}]');
  });

  test('a schema loses what providers refuse, and one that is too large costs only its tool', async () => {
    const odd = {
      $schema: 'http://json-schema.org/draft-04/schema#',
      $defs: { node: { type: 'object', properties: { next: { $ref: '#/$defs/node' } } } },
      properties: {
        $top: { type: 'integer', enum: [1, 'all'], required: true },
        list: { type: 'array' },
        tree: { $ref: '#/$defs/node', description: 'A tree' },
        link: { type: 'string', format: 'uri' },
      },
      required: ['$top', 'absent'],
      oneOf: [{ properties: { by: { const: 'id' } } }, { properties: { by: { const: 'name' } } }],
    };
    const huge = { properties: Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [index, {}])) };
    const server = await httpServer({ tools: [tool('odd', odd), tool('bare', null), tool('huge', huge)] });
    const { use, requests, doctor } = await bootMcp({ docs: server.config });
    expect((await use('docs__odd {"_top":1}')).text).toBe('["odd",{"$top":1}]');
    expect(requests[0].tools.slice(-2).map(({ parameters }) => parameters)).toEqual([
      { type: 'object', properties: {} },
      {
        type: 'object',
        properties: {
          _top: { type: 'integer', description: '(one of: [1,"all"])' },
          list: { type: 'array', items: {} },
          tree: { type: 'object', description: 'A tree', properties: { next: { type: 'object' } } },
          link: { type: 'string', description: '(format: "uri")' },
          by: { anyOf: ['id', 'name'].map((choice) => ({ type: 'string', enum: [choice] })) },
        },
        required: ['_top'],
      },
    ]);
    expect((await doctor())[1]).toMatch(/^warning: .*docs__huge \(its schema is too large\)/);
  });

  test('whatever it lists, each tool is offered once, under a plain name and with an object for a schema', async () => {
    const keywords = fc.constantFrom(
      ...'type items anyOf allOf oneOf enum const required additionalProperties'.split(' '),
    );
    const junk = fc.oneof(fc.constantFrom('array', 'object', 'string'), fc.jsonValue({ maxDepth: 1 }));
    const { schema } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, junk, tie('schema'), fc.array(tie('schema'), { maxLength: 2 })),
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.record({ $ref: fc.constantFrom('#', '#/items', '#/constructor', 'other.json') }),
        fc.dictionary(keywords, tie('value'), { maxKeys: 3 }),
        fc.record({ properties: fc.dictionary(fc.string(), tie('schema'), { maxKeys: 3 }) }),
      ),
    }));
    const tools = fc.sample(fc.record({ name: fc.string({ maxLength: 80 }), inputSchema: schema }), {
      seed: 1,
      numRuns: 100,
    });
    const { say, requests, offered } = await bootMcp({ docs: (await httpServer({ tools, page: 100 })).config });
    await say('hi');
    expect(new Set(offered().map((name) => name.toLowerCase())).size).toBe(new Set(tools.map(({ name }) => name)).size);
    for (const { name, parameters } of requests[0].tools.filter((each) => offered().includes(each.name))) {
      const { type, properties, required = [], additionalProperties: _any, ...rest } = parameters;
      expect([type, rest, required.filter((key) => !Object.hasOwn(properties, key))]).toEqual(['object', {}, []]);
      for (const key of [name, ...Object.keys(properties)]) expect(key).toMatch(/^[\w.-]{1,64}$/);
      expect(JSON.stringify(parameters)).not.toMatch(/"(\$ref|allOf|oneOf|const)":/);
    }
  });

  test('a request never has more than 128 tools', async () => {
    const server = await httpServer({ page: 100, tools: Array.from({ length: 150 }, (_, index) => tool(`t${index}`)) });
    const { say, requests, logs } = await bootMcp({ docs: server.config });
    await say('hi');
    expect(requests[0].tools).toHaveLength(128);
    expect(logs).toEqual([expect.stringContaining('toolFilter')]);
  });
});
