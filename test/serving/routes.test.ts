import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { findGateway } from '@threadkeep/gateway';
import { createKernel } from '@threadkeep/kernel';
import { defaultPlugins } from '@threadkeep/library';
import { HttpError, z } from '@threadkeep/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { openSocket, TOKEN } from '../support/gateway.js';
import { gate, plugin } from '../support/kernel.js';

const routes = (name, ...list) => plugin(name, (api) => list.forEach((route) => api.registerHttpRoute(route)));
const hello = {
  method: 'GET',
  path: '/hello/:name',
  handle: ({ params, query }) => ({ ...params, q: query.get('q') }),
};
const echo = { method: 'POST', path: '/echo', maxBodyBytes: 1000, handle: ({ json, isOwner }) => [json(), isOwner] };

async function serve(extra, base = defaultPlugins) {
  const stateDir = tempDir();
  const compose = (added) => ({
    plugins: [...base, ...added],
    config: { gateway: { port: 0, auth: { token: TOKEN } } },
  });
  const kernel = await createKernel({ ...compose(extra), stateDir, env: {}, log: { level: 'silent' } });
  onTestFinished(() => kernel.close({ cancel: true }));
  await kernel.serve();
  const { url } = await findGateway(stateDir);
  const ask = (path, { token = TOKEN, headers, ...init } = {}) =>
    fetch(url.replace('ws', 'http') + path, {
      method: init.body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}`, ...headers },
      ...init,
    });
  const status = async (path, init) => (await ask(path, init)).status;
  return { kernel, url, ask, status, reload: (added) => kernel.reload(compose(added)) };
}

test('a plugin’s route gets its decoded parameters, and needs the gateway’s token unless it says otherwise', async () => {
  const open = { ...hello, path: '/open', isPublic: true };
  const { ask, status } = await serve([routes('mine', hello, open, { ...echo, token: 'lesser' })]);
  expect(await (await ask('/hello/a%2Fb?q=1')).json()).toEqual({ name: 'a/b', q: '1' });
  expect(await status('/hello/a', { token: 'lesser' })).toBe(401);
  expect(await status('/open', { token: 'none' })).toBe(200);
  expect(await status('/open', { headers: { origin: 'https://other.example' } })).toBe(403);
  expect(await (await ask('/echo', { body: '1', token: 'lesser' })).json()).toEqual([1, false]);
  expect(await (await ask('/echo', { body: '1' })).json()).toEqual([1, true]);
  expect((await ask('/echo')).headers.get('allow')).toBe('POST');
});

test('a body is refused for its size, its depth or its syntax', async () => {
  const { status } = await serve([routes('mine', echo)]);
  const bodies = [`"${'a'.repeat(1000)}"`, '['.repeat(201) + ']'.repeat(201), '{'];
  expect(await Promise.all(bodies.map((body) => status('/echo', { body })))).toEqual([413, 413, 400]);
});

test('a refusal has its status, and a bug tells the client nothing', async () => {
  const failing = (path, error) => ({ ...hello, path, handle: () => Promise.reject(error) });
  const { ask } = await serve([
    routes(
      'mine',
      failing('/busy', new HttpError(429, 'busy', 'Later.', { retryAfterMs: 1500 })),
      failing('/bug', new Error('zqinner')),
    ),
  ]);
  const busy = await ask('/busy');
  expect([busy.status, busy.headers.get('retry-after'), await busy.json()]).toEqual([
    429,
    '2',
    { ok: false, error: 'Later.' },
  ]);
  const bug = await ask('/bug');
  expect([bug.status, await bug.text()]).toEqual([503, expect.not.stringContaining('zqinner')]);
});

test('routes come and go with their plugin, and a stream and a socket outlast the reload', async () => {
  const { opened, open } = gate();
  async function handle(_request, response) {
    response.write('one ');
    await opened;
    response.write('two');
  }
  const { ask, status, reload, url } = await serve([routes('old', { method: 'POST', path: '/stream', handle })]);
  const client = await openSocket(url);
  onTestFinished(() => client.socket.terminate());
  const streaming = await ask('/stream', { body: '{}' });
  await reload([routes('new', hello)]);
  expect([await status('/stream', { body: '{}' }), await status('/hello/a')]).toEqual([404, 200]);
  open();
  expect(await streaming.text()).toBe('one two');
  expect(await client.call('health')).toMatchObject({ ok: true });
});

test('two plugins cannot claim one path, whatever they call its parameters', async () => {
  const { reload, status } = await serve([routes('first', hello)]);
  const rival = routes('second', { ...hello, path: '/hello/:who' });
  await expect(reload([routes('first', hello), rival])).rejects.toThrow(
    /"first" and "second" both register "GET \/hello\/:param"/,
  );
  await expect(reload([routes('third', { ...hello, path: '/healthz' })])).rejects.toThrow('"gateway" and "third"');
  await expect(reload([routes('third', { ...hello, path: 'hello' })])).rejects.toThrow('a path such as /notes/:id');
  expect(await status('/hello/a')).toBe(200);
});

test('a gateway that is composed without the endpoint says what is missing', async () => {
  const { ask } = await serve(
    [],
    defaultPlugins.filter(({ name }) => name !== 'endpoint'),
  );
  const response = await ask('/sessions/s/v1/models');
  expect([response.status, (await response.json()).error]).toEqual([404, expect.stringContaining('plugin "endpoint"')]);
});

test('a client that may only read can call any plugin’s reading method, and no other', async () => {
  const method = { description: 'A test', params: z.object({}), run: () => ({ ok: true }) };
  const mine = plugin('mine', (api) => {
    api.registerMethod({ ...method, name: 'mine.look', readOnly: true });
    api.registerMethod({ ...method, name: 'mine.change' });
  });
  const { url } = await serve([mine]);
  const reader = await openSocket(url, { greeting: { minProtocol: 4, maxProtocol: 4, scopes: ['operator.read'] } });
  onTestFinished(() => reader.socket.terminate());
  expect(await reader.call('mine.look')).toEqual({ ok: true });
  await expect(reader.call('mine.change')).rejects.toThrow('missing scope');
});

const missingFile = () => createReadStream(join(tempDir(), 'missing'));
const FAILED = '503 {"ok":false,"error":"The request failed; see the log."}';

test('whatever a route does with its response, the client gets the body or a failure, and the process lives', async () => {
  const late = gate();
  const cases = {
    pipe: [(response) => void Readable.from(['a', 'b']).pipe(response), '200 ab'],
    file: [(response) => createReadStream(import.meta.filename, { end: 5 }).pipe(response), '200 import'],
    missing: [(response) => missingFile().pipe(response), FAILED],
    returnedMissing: [missingFile, FAILED],
    objects: [(response) => Readable.from([{}]).pipe(response), 'broken off'],
    afterEnd: [(response) => response.end('a').write('b'), '200 a'],
    late: [(response) => void late.opened.then(() => response.writeHead(500).end('a')), '200 '],
    head: [(response) => response.writeHead(201) && { a: 1 }, '201 {"a":1}'],
    write: [(response) => response.write('a'), '200 a'],
    buffer: [() => new Uint8Array([97]).buffer, '200 a'],
    web: [() => ReadableStream.from(['a', 'b']), '200 ab'],
    response: [() => new Response('a', { status: 404 }), '404 a'],
    generator: [
      async function* () {
        yield 'a';
      },
      '200 a',
    ],
    noCode: [() => Promise.reject(new HttpError(404, 'Not here')), '404 {"ok":false,"error":"Not here"}'],
  };
  const handle = ({ params }, response) => cases[params['*']][0](response);
  const errorBody = () => JSON.parse('zqinner');
  const { ask } = await serve([routes('mine', { method: 'GET', path: '/do/*', handle, errorBody })]);
  for (const [name, [, expected]] of Object.entries(cases)) {
    const got = ask(`/do/${name}`).then(async (response) => `${response.status} ${await response.text()}`);
    expect(await got.catch(() => 'broken off'), name).toBe(expected);
    if (name === 'late') late.open();
  }
});

test('a route’s stream is closed when its client leaves', async () => {
  const { opened, open } = gate();
  const handle = () => new ReadableStream({ start: (controller) => controller.enqueue('a'), cancel: () => open() });
  const { ask } = await serve([routes('mine', { method: 'GET', path: '/feed', handle })]);
  await (await ask('/feed')).body.cancel();
  await expect(opened).resolves.toBeUndefined();
});

test('a route can return a Blob, or what it fetched from a server that compresses', async () => {
  function zipped({ query }, response) {
    response.setHeader('content-encoding', 'gzip');
    if (query.has('fail')) throw new HttpError(404, 'none', 'There is none.');
    return gzipSync('unpacked');
  }
  const { ask } = await serve([
    routes(
      'mine',
      { method: 'GET', path: '/zipped', handle: zipped },
      { method: 'GET', path: '/relayed', handle: () => ask('/zipped') },
      { method: 'GET', path: '/blob', handle: () => new Blob(['whole']) },
    ),
  ]);
  expect(await (await ask('/relayed')).text()).toBe('unpacked');
  expect(await (await ask('/blob')).text()).toBe('whole');
  expect(await (await ask('/zipped?fail')).json()).toMatchObject({ error: 'There is none.' });
});

test.each(['appendHeader', 'removeHeader', 'setHeaders'])('a late %s does not end the process', async (name) => {
  let kept;
  const { ask } = await serve([
    routes('mine', { ...hello, handle: (_request, response) => ((kept = response), 'sent') }),
  ]);
  expect(await (await ask('/hello/a')).text()).toBe('sent');
  expect(() => kept[name]('x-late', '1')).not.toThrow();
});

test('a clash blames the plugin that is not bundled, or else the later one', async () => {
  const health = routes('mine', { ...hello, path: '/healthz' });
  await expect(serve([health])).rejects.toThrow('plugins.entries.mine.enabled');
  await expect(serve(defaultPlugins, [health])).rejects.toThrow('plugins.entries.mine.enabled');
  await expect(serve([routes('one', hello), routes('two', hello)])).rejects.toThrow('plugins.entries.two.enabled');
  await expect(serve([routes('one', hello, hello)])).rejects.toThrow(/Plugin "one" registers .* twice/);
});
