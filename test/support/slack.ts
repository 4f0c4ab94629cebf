import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createKernel, defaultPlugins } from '@threadkeep/library';
import { callMethod } from '@threadkeep/sdk';
import { memoryStorage, scriptedModel, startSlackApi } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { expect } from 'vitest';
import { until } from './kernel.js';

export const credentials = ({ apiRoot, botToken, appToken }) => ({ apiRoot, botToken, appToken });

const echo = ({ messages }) => `re ${textOf(messages.at(-1)).split(/\s/).at(-1)}`;

/** A double with two people and a channel. These helpers take a test's context, so that tests can run side by side. */
export async function workspace({ onTestFinished }, options) {
  const slack = await startSlackApi(options);
  onTestFinished(() => slack.close());
  const [ada, bob] = [slack.addUser('Ada'), slack.addUser('Bob')];
  return { slack, ada, bob, general: slack.addChannel('general'), bot: `<@${slack.botId}>` };
}

/** The default plugins, but for the HTTP server, with a model that repeats the last word. */
export async function gatewayFor(
  { onTestFinished },
  section,
  { script = echo, env = {}, storage = memoryStorage(), serves = true } = {},
) {
  const model = scriptedModel(script);
  const standIns = { models: model, 'storage-jsonl': storage };
  const stateDir = await mkdtemp(join(tmpdir(), 'threadkeep-'));
  onTestFinished(() => rm(stateDir, { recursive: true }));
  const logs = [];
  const kernel = await createKernel({
    plugins: defaultPlugins.filter(({ name }) => name !== 'gateway').map((each) => standIns[each.name] ?? each),
    config: { channels: { slack: section } },
    stateDir,
    env,
    log: { level: 'debug', write: (line) => logs.push(JSON.parse(line).msg) },
  });
  onTestFinished(() => kernel.close({ cancel: true }));
  if (serves) await kernel.serve();
  return {
    kernel,
    storage,
    logs,
    requests: model.requests,
    /** The conversation in the model's latest request. */
    shown: () => model.requests.at(-1).messages.map(textOf).join('\n'),
    call: (method, params = {}) => callMethod(kernel.registered('methods'), method, params),
  };
}

/** A gateway on a double, which hears Ada in private and in #general. `settings` can change that. */
export async function served(context, { settings = () => ({}), double, ...options } = {}) {
  const place = await workspace(context, double);
  const { slack, ada, general } = place;
  const section = { ...credentials(slack), allowFrom: [ada.id], channels: { [general]: {} }, ...settings(place) };
  const texts = () => slack.posts.map(({ text }) => text);
  return {
    ...place,
    ...(await gatewayFor(context, section, options)),
    section,
    texts,
    say: (text, more) => slack.receive({ user: ada.id, text, ...more }),
    hears: (text) => until(() => expect(texts().join('\n')).toContain(text)),
    acknowledged: () => until(() => expect(slack.unacknowledged()).toBe(0)),
  };
}
