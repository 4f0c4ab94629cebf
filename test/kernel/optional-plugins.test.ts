import { defaultPlugins } from '@threadkeep/library';
import { expect, test } from 'vitest';
import { boot, promptText } from '../support/kernel.js';

const ESSENTIAL = ['storage-jsonl', 'routing', 'models', 'runner'];
const names = defaultPlugins.map(({ name }) => name).filter((name) => !ESSENTIAL.includes(name));
/** A plugin goes together with those that require it. */
const withDependants = (name) => [
  name,
  ...defaultPlugins.flatMap((plugin) => (plugin.requires?.includes(name) ? [plugin.name] : [])),
];

test.each([...names.map((name) => [name, withDependants(name)]), ['any of them', names]])(
  'without %s, a conversation is held',
  async (_, without) => {
    const { kernel, say, requests, logs } = await boot({ without, config: { gateway: { port: 0 } } });
    await kernel.serve();
    await say('My locker is 4471.');
    expect(await say('Which is it?')).toMatchObject({ status: 'answered', replies: ['ok'] });
    expect(promptText(requests.at(-1))).toContain('4471');
    expect(logs).toEqual([]);
  },
);
