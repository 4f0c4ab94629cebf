import { createKernel, defaultPlugins } from '@threadkeep/library';
import { callMethod, definePlugin } from '@threadkeep/sdk';
import { manualClock, memoryStorage, scriptedModel } from '@threadkeep/testkit';
import { buildContext, textOf } from '@threadkeep/transcript';
import { onTestFinished, vi } from 'vitest';
import { tempDir } from './files.js';

export const MAIN = 'agent:main:main';

/** A plugin from its setup function alone. */
export const plugin = (name, setup, rest = {}) => definePlugin({ name, setup, ...rest });

/** The config for some compaction settings. */
export const compactionConfig = (compaction, defaults = {}) => ({ agents: { defaults: { compaction, ...defaults } } });

/** About `count` tokens of text that starts with `label`. */
export const words = (count, label = '') => `${label}${' word'.repeat(count)}`;

/** A message long enough that a summary of it makes the context smaller. */
export const LONG = words(2000, 'Some background:');

/** The text of a message, in our form or a wire double's. */
export const messageText = (message) => message.text ?? textOf(message);

/** In stages the task is the system prompt, and from the cache it is the last message. */
export const isSummaryRequest = (request) =>
  [request.system, messageText(request.messages.at(-1))].some((text) => text.includes('You write the summary'));

export const promptText = (request) => [request.system, ...request.messages.map(textOf)].join('\n');

/**
 * The default plugins, with a scripted model (or the real models plugin, when `script` is null) and
 * in-memory storage (or files, when `storage` is null).
 */
export async function boot({
  script = () => 'ok',
  window,
  config = {},
  extra = [],
  without = ['memory-flush', 'recall'],
  storage = memoryStorage(),
  stateDir = tempDir(),
  clock = manualClock('2027-01-05T12:00:00'),
} = {}) {
  const model = script && scriptedModel(script, window ? { contextWindow: window } : {});
  const standIns = { models: model, 'storage-jsonl': storage };
  const logs = [];
  const events = [];
  const plugins = [
    ...defaultPlugins.filter(({ name }) => !without.includes(name)).map((each) => standIns[each.name] ?? each),
    plugin('observer', (api) => api.on('event', (event) => void events.push(event))),
    ...extra,
  ];
  const kernel = await createKernel({
    plugins,
    config,
    stateDir,
    clock,
    env: {},
    log: { write: (line) => logs.push(JSON.parse(line).msg) },
  });
  onTestFinished(() => kernel.close({ cancel: true }));

  const deliveries = [];
  /** Handles a message without waiting for the housekeeping it starts. */
  const send = (text, message = {}, options = {}) =>
    kernel.handle({ text, ...message }, { deliver: (delivery) => void deliveries.push(delivery), ...options });
  return {
    kernel,
    composition: { plugins, config },
    requests: model?.requests,
    logs,
    events,
    deliveries,
    clock,
    stateDir,
    send,
    /** Handles a message and waits for its housekeeping. */
    async say(...args) {
      const result = await send(...args);
      await kernel.idle();
      return result;
    },
    call: (method, params) => callMethod(kernel.registered('methods'), method, params),
    row: (key = MAIN) => kernel.use('storage').get(key),
    context: async (key = MAIN) => buildContext((await kernel.read(key)).branch),
    async entries(key = MAIN) {
      const all = [];
      for await (const entry of kernel.use('storage').scan({ key })) all.push(entry);
      return all;
    },
  };
}

/** A promise that a test settles by hand. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** Waits for an expectation to hold. */
export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });
