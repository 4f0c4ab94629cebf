import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { defineTool, z } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { boot, plugin } from '../support/kernel.js';
import { TOOLS } from './types/schemas.js';

test.each(Object.entries(TOOLS))('a schema of %s describes and checks the arguments', async (_, tool) => {
  expect(tool.parameters).toMatchObject({
    type: 'object',
    properties: { city: { type: 'string', minLength: 2, description: 'Where' }, days: { type: 'number' } },
    required: ['city'],
  });
  expect(tool.parameters).not.toHaveProperty('$schema');
  const toolCalls = [{ city: 'Hue' }, { city: 5 }].map((args) => ({ name: 'forecast', arguments: args }));
  const extra = [plugin('weather', (api) => api.registerTool(tool))];
  const { say, requests } = await boot({ script: [{ toolCalls }, 'ok'], extra });
  await say('go');
  expect(requests[1].messages.slice(2).map((result) => [result.isError, textOf(result)])).toEqual([
    [false, '{"city":"Hue","days":3}'],
    [true, expect.stringContaining('at city')],
  ]);
});

test('each of them types the arguments, and a declared method types its callers', () => {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
  const files = [path('types/schemas.ts'), path('types/methods.ts')];
  const { stdout, status } = spawnSync(path('../../node_modules/.bin/tsc'), [...flags, ...files]);
  expect([String(stdout), status]).toEqual(['', 0]);
});

const define = (parameters, rest) => defineTool({ name: 'act', description: '', parameters, run: () => '', ...rest });

test.each([
  [v.object({}), /toStandardJsonSchema.*`jsonSchema`/],
  [z.object({ when: z.date() }), /Date cannot be represented/],
  [z.string(), /one object/],
  [{ type: 'object' }, /must be a Standard Schema/],
  [undefined, /must be a Standard Schema/],
])('a schema that gives no JSON Schema is refused with its fix (%#)', (parameters, message) => {
  expect(() => define(parameters)).toThrow(message);
});

test('a JSON Schema may be given beside the schema', () => {
  const jsonSchema = { type: 'object', properties: { id: { type: 'string' } } };
  const tool = define(v.object({ id: v.string() }), { jsonSchema });
  expect(tool.parameters).toEqual(jsonSchema);
  expect(() => tool.run({ id: 1 })).toThrow('at id');
});
