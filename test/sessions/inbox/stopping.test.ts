import { defineTool, ModelError, z } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { expect, test } from 'vitest';
import { boot, compactionConfig, LONG, plugin, until } from '../../support/kernel.js';
import { ADA, never, phone, servePipeline } from '../../support/pipeline.js';

const tool = plugin('tool', (api) =>
  api.registerTool(defineTool({ name: 'act', description: 'Acts', parameters: z.object({}), run: () => 'done' })),
);
const ACTING = { text: 'Acting.', toolCalls: [{ name: 'act' }] };

/** Makes one of the storage's writes fail while `outage.isOn`, and counts the failures. */
function breakable(service, name) {
  const outage = { isOn: false, failures: 0 };
  const write = service[name].bind(service);
  service[name] = async (...args) => {
    if (!outage.isOn) return write(...args);
    outage.failures++;
    throw new Error('The disk is away.');
  };
  return outage;
}

test('a stop records a piece that was sent during an outage which has ended, so it is not sent again', async () => {
  const options = { line: phone(), storage: memoryStorage() };
  const first = await servePipeline(options);
  const outage = breakable(first.kernel.use('queue'), 'update');
  options.line.before = () => void (outage.isOn = true);
  await first.accept('a');
  await options.line.hears(['re a']);
  // The wait for the next try has become too long to count as work under way.
  await first.kernel.idle();
  outage.isOn = false;
  await first.kernel.close();

  await (await servePipeline(options)).drained();
  expect(options.line.texts()).toEqual(['re a']);
});

test('a stop that cancels ends while a message waits out an outage', async () => {
  const away = () => Promise.reject(new ModelError('rate_limit', 'Later.', { retryAfterMs: 60_000 }));
  const options = { line: phone(), storage: memoryStorage() };
  const first = await servePipeline({ ...options, script: away });
  await first.accept('a');
  await until(() => expect(first.requests).toHaveLength(1));
  await first.kernel.idle();
  await first.kernel.close({ cancel: true });

  await (await servePipeline(options)).drained();
  expect(options.line.texts()).toEqual(['re a']);
});

test('a stop that cancels ends although a message is claimed at that moment', async () => {
  const options = { storage: memoryStorage() };
  const { kernel } = await boot(options);
  const queue = kernel.use('queue');
  const claim = queue.claim.bind(queue);
  const closed = new Promise((resolve) => {
    queue.claim = async (...args) => {
      const items = await claim(...args);
      if (items.length > 0) resolve(kernel.close({ cancel: true }));
      return items;
    };
  });
  await kernel.use('inbox').accept({ id: 'a', text: 'a', from: { channel: 'sms', senderId: 'ada' } });
  await closed;

  await (await servePipeline(options)).line.hears(['re a']);
});

test('text that the model repeats with a second call is sent once, also after a restart', async () => {
  const options = { line: phone(), storage: memoryStorage(), extra: [tool] };
  const replies = [ACTING, ACTING, { toolCalls: [{ name: 'act' }] }];
  const first = await servePipeline({ ...options, script: () => replies.shift() ?? never() });
  await first.accept('go');
  await until(() => expect([first.requests.length, options.line.texts()]).toEqual([4, ['Acting.']]));
  await first.kernel.close({ cancel: true });

  await (await servePipeline({ ...options, script: () => 'Done.' })).drained();
  expect(options.line.texts()).toEqual(['Acting.', 'Done.']);
});

test('text before a call is sent once, although a summary has taken its place and the model says it again', async () => {
  const config = compactionConfig({ provider: 'extractive' });
  const options = { line: phone(), storage: memoryStorage(), extra: [tool], config };
  const before = ['ok', 'ok', ACTING];
  const first = await servePipeline({ ...options, script: () => before.shift() ?? never() });
  for (const id of ['a', 'b', 'c']) await first.accept(LONG, { id });
  await until(() => expect(first.requests).toHaveLength(4));
  await first.kernel.close({ cancel: true });

  const between = await boot({ storage: options.storage, config });
  expect(await between.call('sessions.compact', { key: ADA })).toMatchObject({ compacted: true });
  await between.kernel.close();

  const after = [ACTING, 'Done.'];
  await (await servePipeline({ ...options, script: () => after.shift() })).drained();
  expect(options.line.texts()).toEqual(['ok', 'ok', 'Acting.', 'Done.']);
});

test('a message is not given up for what a write that failed during a stop has caused', async () => {
  const options = { line: phone(), storage: memoryStorage() };
  let outage;
  const curing = plugin('curing', (api) => {
    api.on('prepareContext', () => Promise.reject(new Error('Something has to be stored first.')));
    api.on('recoverContext', async (_error, { session }) => {
      outage.isOn = true;
      await session.commit({ append: [{ type: 'custom', customType: 'cure' }] });
    });
  });
  const first = await servePipeline({ ...options, extra: [curing] });
  outage = breakable(first.kernel.use('storage'), 'commit');
  await first.accept('a');
  await until(() => expect(outage.failures).toBeGreaterThan(0));
  await first.kernel.close();
  outage.isOn = false;

  await (await servePipeline(options)).drained();
  expect(options.line.texts()).toEqual(['re a']);
});
