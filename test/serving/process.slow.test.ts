import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { listening, openSocket, TOKEN } from '../support/gateway.js';
import { gate, until } from '../support/kernel.js';

const withToken = (server, rest) => configFor(server, { gateway: { auth: { token: TOKEN } }, ...rest });

async function gateway(dir) {
  const child = start(dir, ['gateway', '--port', '0']);
  const url = await listening(child);
  return { child, url, client: await openSocket(url) };
}

describe('the gateway process', () => {
  test('commands go through it, from its own directory or with --url', async () => {
    const dir = stateWith(withToken(await modelServer()));
    const { url, client } = await gateway(dir);
    await client.call('sessions.subscribe');
    expect((await json(dir, ['send', 'hi'])).replies).toEqual(['ok']);
    expect(client.frames.filter(({ event }) => event === 'session.message')).toHaveLength(2);
    expect((await json(dir, ['status'])).gateway).toEqual({ running: true, url });

    expect(await run(dir, ['sessions', 'cleanup', '--config', 'other.json'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--config would not apply'),
    });

    const elsewhere = tempDir();
    expect((await json(elsewhere, ['sessions', '--url', url, '--token', TOKEN])).sessions).toMatchObject([
      { key: 'agent:main:main', totalTokensFresh: true },
    ]);
    expect(await run(elsewhere, ['sessions', '--url', url])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--token'),
    });
    expect(await run(dir, ['gateway', '--port', '0'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already serves'),
    });
  });

  test('an edit applies without dropping the running turn, and a bad one is explained and ignored', async () => {
    const held = gate();
    const [before, after] = await Promise.all([
      modelServer({ respond: () => held.opened.then(() => 'old model') }),
      modelServer({ respond: () => 'new model' }),
    ]);
    const dir = stateWith(withToken(before));
    const save = (text) => (
      writeFileSync(join(dir, 'next'), text), renameSync(join(dir, 'next'), join(dir, 'threadkeep.json'))
    );
    const { child, client } = await gateway(dir);
    const running = client.chat('main', 'one');
    await until(() => expect(before.requests).toHaveLength(1));

    save(JSON.stringify(withToken(after)));
    await until(() => expect(child.log).toContain('Applied'));
    held.open();
    expect([textOf((await running).message), textOf((await client.chat('main', 'two')).message)]).toEqual([
      'old model',
      'new model',
    ]);

    for (const [text, reason] of [
      ['{ broken', /JSON5/],
      [JSON.stringify({ session: { reset: { atHour: 99 } } }), /session\.reset\.atHour/],
      ['', /missing or empty/],
    ]) {
      save(text);
      await until(() => expect(child.log).toMatch(reason));
      if (text.includes('atHour')) expect((await run(dir, ['doctor'])).stdout).toMatch(reason);
    }
    expect(textOf((await client.chat('main', 'three')).message)).toBe('new model');
  });

  test('a new token takes over on the same port, and a port that is taken leaves the old one', async () => {
    const server = await modelServer();
    const probe = await modelServer();
    const port = Number(new URL(probe.baseUrl).port);
    await probe.close();
    const config = (token, listenOn = port) =>
      JSON.stringify(configFor(server, { gateway: { port: listenOn, auth: { token } } }));
    const dir = stateWith(config(TOKEN));
    const child = start(dir, ['gateway']);
    const url = await listening(child);
    const old = await openSocket(url);
    writeFileSync(join(dir, 'threadkeep.json'), config('a-new-token'));
    expect((await old.closed).code).toBe(1001);
    expect((await openSocket(url)).hello.ok).toBe(false);
    writeFileSync(join(dir, 'threadkeep.json'), config('a-new-token', Number(new URL(server.baseUrl).port)));
    await until(() => expect(child.log).toContain('EADDRINUSE'));
    expect((await (await openSocket(url, { token: 'a-new-token' })).chat('main', 'hi')).state).toBe('final');
  });

  test('after kill -9, acknowledged messages are answered once and in order; SIGTERM exits cleanly', async () => {
    let isStuck = true;
    const server = await modelServer({
      respond: ({ messages }) => (isStuck ? new Promise(() => {}) : `re ${messages.at(-1).text}`),
    });
    const dir = stateWith(withToken(server));
    const first = await gateway(dir);
    await Promise.all(['one', 'two', 'three'].map((text) => first.client.begin('main', text, text).accepted));
    await until(() => expect(server.requests).toHaveLength(1));
    first.child.kill('SIGKILL');
    await once(first.child, 'exit');

    isStuck = false;
    const { child, client } = await gateway(dir);
    expect((await client.begin('main', 'two', 'two').accepted).status).not.toBe('started');
    await client.chat('main', 'four');
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect((await json(dir, ['sessions', 'show', 'main'])).messages.map(textOf)).toEqual(
      ['one', 'two', 'three', 'four'].flatMap((text) => [text, `re ${text}`]),
    );
  });
});
