// LangChain and pi are installed outside the workspace. .ci/hosts does that, and runs these tests.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { modelServer } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { budget, filesWith, leaking, redactor, SECRET, SPENT, storedMessages } from '../support/guards.js';
import { compactionConfig, isSummaryRequest, words } from '../support/kernel.js';
import ledger from '../support/stateful-provider.js';
import { structured } from '../support/summaries.js';

export const hosts = process.env.THREADKEEP_HOSTS;
export const ANY = { type: 'object', properties: {}, required: [], additionalProperties: true };

/** Imports a package as a program in that folder would. */
export function load(name) {
  const loader = join(hosts, 'load.mjs');
  return createRequire(loader)(loader).default(name);
}

const isQuestion = ({ messages }) => messages.at(-1).text.includes('what is the work about?');

/** Opens a driver of the loop suite against a double. `say` plays a turn, and waits for its housekeeping. */
export async function converse(
  driver,
  { answer = () => 'ok', tools = {}, compaction, contextWindow = 16_000, api = 'openai-completions', ...rest },
) {
  const server = await modelServer({
    api,
    contextWindow,
    countTokens: (text) => Math.ceil(text.length / 5),
    promptCache: { minTokens: 1 },
    respond: (request) => (isSummaryRequest(request) ? structured() : isQuestion(request) ? 'Fares.' : answer(request)),
  });
  const config = compactionConfig({ qualityGuard: { enabled: false }, ...compaction });
  const setup = { stateDir: tempDir(), server, config, contextWindow, ...rest };
  const talk = {
    server,
    stateDir: setup.stateDir,
    loop: await driver.open(setup),
    earlier: [],
    async restart() {
      await talk.loop.close();
      talk.loop = await driver.open(setup);
    },
    async say(text) {
      const message = { text };
      const reply = await talk.loop.send({ system: 'Be brief.', tools, earlier: talk.earlier, message, takesBack: 0 });
      talk.earlier = [...talk.earlier, { message, steps: reply.steps }];
      await talk.loop.kernel.idle();
      return reply;
    },
  };
  onTestFinished(() => talk.loop.close());
  return talk;
}

/** Plays enough turns, with a restart, for several compactions by the stateful provider. */
export async function expectLedgerKept(driver, options) {
  const talk = await converse(driver, { ...options, plugins: [ledger], compaction: { provider: 'ledger' } });
  for (let turn = 0; turn < 14; turn++) {
    if (turn === 7) await talk.restart();
    expect((await talk.say(words(2000, `TICKET-${turn}`))).text).toBe('ok');
  }
  const last = talk.server.requests.findLast((request) => !isQuestion(request));
  const [, rounds, tickets] = /Ledger round (\d+): (.*)\nTopic: Fares\./.exec(last.messages[0].text);
  const { row } = await talk.loop.kernel.read(talk.loop.key);
  expect(Number(rounds)).toBeGreaterThan(2);
  expect(row.compactionCount - Number(rounds)).toBeOneOf([0, 1]);
  expect(tickets).toMatch(/^TICKET-0 TICKET-1 TICKET-2 TICKET-3 TICKET-4 TICKET-5 TICKET-6 TICKET-7/);
  return talk;
}

/** A model that reads sixteen files, then opens the first stub that it sees, and says what that began with. */
export function readThenOpen(toolCall = (step) => ({ name: 'look', arguments: { step } })) {
  let steps = 0;
  return ({ messages }) => {
    if (++steps <= 16) return { toolCalls: [toolCall(steps)] };
    if (steps > 17) return `Opened ${/contents-\d+/.exec(messages.at(-1).text)}`;
    const stub = messages.find(({ role, text }) => role === 'tool' && text.includes('recall_read id'));
    return { toolCalls: [{ name: 'recall_read', arguments: { id: /recall_read id "(\w+)"/.exec(stub.text)[1] } }] };
  };
}

/** What holds under every host. Its driver's loops also have `saved()`: the texts of the host's own history. */
export function hostTests(driver) {
  test('an old result is hidden, the model opens its stub, and the host keeps it whole', async () => {
    const tools = { look: ({ step }) => words(3000, `contents-${step}`) };
    const talk = await converse(driver, { answer: readThenOpen(), tools, contextWindow: 64_000 });
    expect((await talk.say('Read the files.')).text).toBe('Opened contents-1');
    const [first] = talk.server.requests.at(-2).messages.filter(({ role }) => role === 'tool');
    expect(first.text).toMatch(/^\[This look result is hidden/);
    expect(await talk.loop.saved()).toContain(words(3000, 'contents-1'));
    expect(talk.server.rejections).toEqual([]);
  });

  test('a stateful provider runs unchanged, and asks its question from the cache', async () => {
    const { server } = await expectLedgerKept(driver);
    const cached = server.requests.filter(isQuestion).map(({ cache, promptTokens }) => cache.read > promptTokens / 2);
    expect(cached.length).toBeGreaterThan(2);
    expect(cached).not.toContain(false);
  });

  test('summaries read the cache, and are neither streamed to the user nor saved by the host', async () => {
    const talk = await converse(driver, { tools: { look: () => '' } });
    const said = Array.from({ length: 10 }, (_, turn) => words(2000, `turn-${turn}`));
    for (const text of said) expect((await talk.say(text)).streamed).toBe('ok');
    const summaries = talk.server.requests.filter(isSummaryRequest);
    expect(summaries.length).toBeGreaterThan(1);
    for (const { cache, promptTokens } of summaries) expect(cache.read).toBeGreaterThan(promptTokens / 2);
    expect(await talk.loop.saved()).toEqual(said.flatMap((text) => [text, 'ok']));
  });

  test('what a plugin keeps from being stored is not sent either, and the host’s history is still known', async () => {
    const talk = await converse(driver, { answer: leaking, plugins: [redactor], tools: { look: () => SECRET } });
    for (const turn of [1, 2, 3]) await talk.say(`Turn ${turn} has ${SECRET}`);
    expect(await storedMessages(talk.loop.kernel, talk.loop.key)).toHaveLength(12);
    expect(filesWith(talk.stateDir, '[removed]')).not.toEqual([]);
    // pi's own files are in this folder too.
    expect(filesWith(talk.stateDir, SECRET).filter((name) => !name.startsWith('pi'))).toEqual([]);
    expect(JSON.stringify(talk.server.requests)).not.toContain(SECRET);
  });

  test('a plugin ends the loop with its reason', async () => {
    const talk = await converse(driver, { answer: leaking, plugins: [budget(1)], tools: { look: () => '' } });
    await expect(talk.say('Go')).rejects.toThrow(SPENT);
    expect(talk.server.requests).toHaveLength(1);
  });

  test('what a plugin removes from the prompt is not sent, and the tools still are', async () => {
    const redact = (message) =>
      message.role === 'user' ? { ...message, content: textOf(message).replace('4111', '####') } : message;
    const tap = (request) => ({ ...request, system: 'Be kind.', messages: request.messages.map(redact) });
    const plugins = [{ name: 'redact', setup: (api) => api.on('prepareContext', tap) }];
    const talk = await converse(driver, { plugins, tools: { look: () => '' } });
    await talk.say('Card 4111');
    expect(talk.server.requests).toMatchObject([{ system: 'Be kind.', messages: [{ text: 'Card ####' }] }]);
    expect(talk.server.requests[0].tools).toContain('look');
    expect(await talk.loop.saved()).toEqual(['Card 4111', 'ok']);
  });
}
