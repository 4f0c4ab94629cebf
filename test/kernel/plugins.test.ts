import { createKernel } from '@threadkeep/kernel';
import { z } from '@threadkeep/sdk';
import { describe, expect, test } from 'vitest';
import { plugin } from '../support/kernel.js';

const nothing = () => {};
const start = (plugins, options = {}) => createKernel({ plugins, log: { level: 'silent' }, ...options });

describe('the plugin host', () => {
  test('sets plugins up after what they require, and disposes of them in reverse', async () => {
    const order = [];
    const tracked = (name, rest) =>
      plugin(
        name,
        (api) => {
          order.push(`+${name}`);
          if (rest?.provides) api.provide('tokenizer', {});
          api.onDispose(() => order.push(`-${name}`));
        },
        rest,
      );
    const kernel = await start([
      tracked('top', { requires: ['@scope/middle@^2.0.0'] }),
      tracked('@scope/middle', { version: '2.1.0', requires: ['tokenizer'] }),
      tracked('bottom', { provides: ['tokenizer'] }),
    ]);
    await kernel.close();
    expect(order).toEqual(['+bottom', '+@scope/middle', '+top', '-top', '-@scope/middle', '-bottom']);
  });

  test.each([
    ['an incompatible kernel', [plugin('odd', nothing, { kernel: '^9' })], /"odd" needs kernel \^9/],
    ['a missing requirement', [plugin('odd', nothing, { requires: ['storage'] })], /"odd" requires "storage"/],
    [
      'an old requirement',
      [plugin('odd', nothing, { requires: ['b@^2'] }), plugin('b', nothing, { version: '1.0.0' })],
      /"odd" requires "b" \^2.*1\.0\.0/,
    ],
    [
      'a cycle',
      [plugin('odd', nothing, { requires: ['b'] }), plugin('b', nothing, { requires: ['odd'] })],
      /odd → b → odd/,
    ],
    ['a repeated name', [plugin('odd', nothing), plugin('odd', nothing)], /"odd" is listed twice/],
    ['an unknown hook', [plugin('odd', (api) => api.on('before_turn', nothing))], /"odd".*no hook "before_turn"/],
    ['an unfilled slot', [plugin('odd', nothing, { provides: ['runner'] })], /"odd".*never calls api.provide/],
    [
      'a provider without summarize',
      [plugin('odd', (api) => api.registerCompactionProvider({ id: 'x' }))],
      /"odd".*summarize/,
    ],
    [
      'two owners of one name',
      ['odd', 'even'].map((name) =>
        plugin(name, (api) => api.registerCompactionProvider({ id: 'x', summarize: nothing })),
      ),
      /"odd" and "even" both register "x"/,
    ],
  ])('names the plugin for %s', async (_, plugins, message) => {
    await expect(start(plugins)).rejects.toThrow(message);
  });

  test('checks all config before any plugin runs, and names the plugin and the path', async () => {
    let ran = false;
    const plugins = [
      plugin('first', () => void (ran = true)),
      plugin('picky', nothing, { options: z.object({ size: z.number() }) }),
    ];
    const config = { plugins: { entries: { picky: { config: { size: 'big' } } } } };
    await expect(start(plugins, { config })).rejects.toThrow(/"picky": plugins\.entries\.picky\.config\.size/);
    expect(ran).toBe(false);
  });

  test('gives each plugin its own keys of a shared section, with nested defaults', async () => {
    const seen = [];
    const reader = (name, shape) =>
      plugin(name, (api) => void seen.push(api.config['a.b']), { config: { 'a.b': z.object(shape) } });
    const plugins = [
      reader('one', { x: z.number() }),
      reader('two', { y: z.object({ z: z.number().default(2) }).prefault({}) }),
    ];
    await start(plugins, { config: { a: { b: { x: 1 } } } });
    expect(seen).toEqual([{ x: 1 }, { y: { z: 2 } }]);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('boom')), /setup of plugin "bad" failed: boom/],
    ['hangs', () => new Promise(nothing), /setup of plugin "bad" did not finish/],
  ])('a setup that %s leaves nothing behind', async (_, fail, message) => {
    const undone = [];
    let late;
    const good = plugin('good', (api) => api.onDispose(() => undone.push('good')));
    const bad = plugin('bad', (api) => {
      late = api;
      api.onDispose(() => undone.push('bad'));
      api.registerCommand({ name: 'half', run: nothing });
      return fail();
    });
    await expect(start([good, bad], { setupTimeoutMs: 50 })).rejects.toThrow(message);
    expect(undone).toEqual(['bad', 'good']);
    expect(late.registered('commands').size).toBe(0);
    expect(() => late.on('event', nothing)).toThrow(/"bad" registered something after its setup/);
  });

  test('logs hide the secrets of the config and the environment, and fields with a secret name', async () => {
    const lines = [];
    const talker = plugin('talker', (api) =>
      api.log.warn({ nested: { token: 'abc' } }, 'keys: conf-"secret"-1, env-secret-2, db-secret-3'),
    );
    await start([talker], {
      config: { models: { providers: { p: { apiKey: 'conf-"secret"-1' } } }, url: 'postgres://me:db-secret-3@db/x' },
      env: { OPENAI_API_KEY: 'env-secret-2' },
      log: { write: (line) => lines.push(JSON.parse(line)) },
    });
    expect(lines).toMatchObject([
      { plugin: 'talker', nested: { token: '[redacted]' }, msg: 'keys: [redacted], [redacted], [redacted]' },
    ]);
  });
});
