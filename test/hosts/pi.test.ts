import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { threadkeepExtension } from '@threadkeep/library/pi';
import { loopSuite } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test } from 'vitest';
import { open } from '../agent/own-loop/support.js';
import { calling, stubIds } from '../context/working-set/support.js';
import { startProxy } from '../serving/proxy-support.js';
import { modelServer } from '../support/cli.js';
import { contentsOf, tempDir } from '../support/files.js';
import { gate, isSummaryRequest, words } from '../support/kernel.js';
import { requireLoopbackOnly } from '../support/namespace.js';
import { structured } from '../support/summaries.js';
import { ANY, converse, hosts, hostTests, load, readThenOpen } from './support.js';

if (hosts) requireLoopbackOnly();
const pi = hosts && (await load('@earendil-works/pi-coding-agent'));

function writeModels(agentDir, { providerConfig: { baseUrl, api } }, contextWindow) {
  const model = { id: 'test', contextWindow, maxTokens: 2000, reasoning: true, input: ['text', 'image'] };
  // In so small a window, pi leaves a budget for thinking less than the API's least.
  if (api === 'anthropic-messages') model.compat = { forceAdaptiveThinking: true };
  const double = { baseUrl, api, apiKey: 'made-up', models: [model] };
  mkdirSync(agentDir, { recursive: true });
  writeFileSync(join(agentDir, 'models.json'), JSON.stringify({ providers: { double } }));
}

/** A model call of another extension, with its own loop of tools. */
async function sideCall({ modelRegistry, model }, { system, tools, message }, earlier) {
  const offered = Object.keys(tools).map((name) => ({ name, description: name, parameters: ANY }));
  const messages = [...earlier, { role: 'user', content: message.text, timestamp: Date.now() }];
  for (;;) {
    const answer = await modelRegistry.streamSimple(model, { systemPrompt: system, tools: offered, messages }).result();
    if (answer.stopReason !== 'toolUse') return { text: answer.errorMessage ?? textOf(answer) };
    messages.push(answer);
    for (const { id, name } of answer.content.filter(({ type }) => type === 'toolCall')) {
      const content = [{ type: 'text', text: await tools[name]() }];
      messages.push({ role: 'toolResult', toolCallId: id, toolName: name, content, isError: false, timestamp: 0 });
    }
  }
}

const driver = {
  apis: ['openai-completions', 'anthropic-messages'],
  lacks: {
    documents: 'A message has only text and images.',
    links: 'A message has only text and images.',
    cacheMarks: 'pi sets the marks, after the adapter.',
    providerTools: 'pi offers only tools that it runs.',
  },
  async open({ stateDir, config, server, contextWindow, plugins }) {
    const { keep } = await open({ stateDir, config, plugins });
    const dir = join(stateDir, 'pi');
    writeModels(dir, server, contextWindow);
    const host = {};
    function app(api) {
      host.api = api;
      api.on('session_start', (_event, context) => void (host.context = context));
    }
    // pi's own compaction is on, and due at half the window.
    const compaction = { reserveTokens: contextWindow / 2, keepRecentTokens: 2000 };
    const settingsManager = pi.SettingsManager.inMemory({ compaction, retry: { enabled: false } });
    const place = { cwd: dir, agentDir: dir, settingsManager };
    const extensionFactories = [threadkeepExtension(keep), app];
    const resourceLoader = new pi.DefaultResourceLoader({ ...place, extensionFactories, systemPrompt: 'Be brief.' });
    await resourceLoader.reload();
    const paths = { authPath: join(dir, 'auth.json'), modelsPath: join(dir, 'models.json') };
    const modelRuntime = await pi.ModelRuntime.create(paths);
    const sessionManager = pi.SessionManager.continueRecent(dir, join(dir, 'sessions'));
    const model = modelRuntime.getModel('double', 'test');
    const options = { ...place, resourceLoader, modelRuntime, model, sessionManager, noTools: 'builtin' };
    const { session } = await pi.createAgentSession(options);
    await session.bindExtensions({ onError: ({ error }) => expect.soft(error).toBeUndefined() });
    let streamed;
    session.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === 'text_delta') streamed += event.delta;
    });
    const spoken = () => session.messages.filter(({ role }) => role !== 'system');

    async function send(turn) {
      if (turn.isSideCall) return sideCall(host.context, turn, turn.earlier.length > 0 ? spoken() : []);
      const { tools, message, takesBack } = turn;
      for (const [name, run] of Object.entries(tools)) {
        const execute = async (_id, args) => ({ content: [{ type: 'text', text: await run(args) }] });
        host.api.registerTool({ name, label: name, description: name, parameters: ANY, execute });
      }
      const asked = sessionManager.getBranch().filter((entry) => entry.message?.role === 'user');
      if (takesBack) await session.navigateTree(asked.at(-takesBack).id);
      streamed = '';
      const images = message.image && [{ type: 'image', data: message.image, mimeType: 'image/png' }];
      await session.prompt(message.text, { images });
      const answer = spoken().at(-1);
      if (answer.errorMessage) throw new Error(answer.errorMessage);
      return { text: textOf(answer), streamed };
    }
    return {
      kernel: keep.kernel,
      key: keep.session(`pi:${sessionManager.getSessionId()}`).key,
      session,
      host,
      send,
      saved: () => spoken().map(textOf),
      async close() {
        expect(sessionManager.getEntries().map(({ type }) => type)).not.toContain('compaction');
        session.dispose();
        await keep.close();
      },
    };
  },
};

async function storedTexts({ loop: { kernel, key } }) {
  return (await kernel.read(key)).branch.flatMap(({ message }) => (message ? textOf(message) : []));
}

describe.skipIf(!hosts)('pi', () => {
  loopSuite(test, driver);
  hostTests(driver);

  test('/compact calls no model, and leaves pi’s history', async () => {
    const talk = await converse(driver, { contextWindow: 200_000 });
    for (const turn of [0, 1, 2]) await talk.say(words(2000, `turn-${turn}`));
    await expect(talk.loop.session.compact()).rejects.toThrow('cancelled');
    expect(talk.server.requests).toHaveLength(3);
    expect(talk.loop.saved()).toHaveLength(6);
  });

  test('goes on after the user has stopped an answer', async () => {
    const [started, stalled] = [gate(), gate()];
    async function* chunks() {
      yield 'Half';
      started.open();
      await stalled.opened;
    }
    const talk = await converse(driver, {
      answer: ({ messages }) => (messages.length === 1 ? { chunks: chunks() } : 'ok'),
    });
    const stopped = expect(talk.say('One')).rejects.toThrow(/abort/i);
    await started.opened;
    await talk.loop.session.abort();
    await stopped;
    stalled.open();
    expect((await talk.say('Two')).text).toBe('ok');
    expect(await storedTexts(talk)).toEqual(['One', 'Two', 'ok']);
  });

  test('follows a change to a provider that another extension has registered', async () => {
    const talk = await converse(driver, {});
    const { session, host } = talk.loop;
    await talk.say('One');
    const { baseUrl, api } = talk.server.providerConfig;
    host.api.registerProvider('other', {
      baseUrl,
      api,
      apiKey: 'made-up',
      models: [{ ...session.model, id: 'second' }],
    });
    await session.setModel(host.context.modelRegistry.find('other', 'second'));
    await talk.say('Two');
    expect(talk.server.requests.map(({ model }) => model)).toEqual(['test', 'second']);
    expect(await storedTexts(talk)).toEqual(['One', 'ok', 'Two', 'ok']);
  });

  test('a reload leaves each call stored once', async () => {
    const talk = await converse(driver, {});
    await talk.say('One');
    await talk.loop.session.reload();
    await talk.say('Two');
    expect(await storedTexts(talk)).toEqual(['One', 'ok', 'Two', 'ok']);
  });
});

describe.skipIf(!hosts)('the pi command, with no set-up', () => {
  const built = fileURLToPath(new URL('../../packages/cli/dist/exports/pi.js', import.meta.url));

  const isOurs = (name) => name.startsWith('threadkeep');

  async function command(answer, summarise = () => structured()) {
    const home = tempDir();
    const respond = (request) => (isSummaryRequest(request) ? summarise() : answer(request));
    const server = await modelServer({ contextWindow: 64_000, respond });
    writeModels(join(home, '.pi/agent'), server, 64_000);
    mkdirSync(join(home, 'tmp'));
    const env = { PATH: process.env.PATH, HOME: home, TMPDIR: join(home, 'tmp'), PI_OFFLINE: '1' };
    const fixed = ['-e', process.env.THREADKEEP_PI_EXTENSION || built, '--model', 'double/test'];
    function run(...args) {
      const running = promisify(execFile)(join(hosts, 'node_modules/.bin/pi'), [...fixed, '-p', ...args], {
        cwd: home,
        env,
      });
      running.child.stdin.end();
      return running;
    }
    function spawnRpc() {
      const child = spawn(join(hosts, 'node_modules/.bin/pi'), [...fixed, '--mode', 'rpc'], { cwd: home, env });
      onTestFinished(() => void child.kill('SIGKILL'));
      const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
      async function send(command, awaited) {
        child.stdin.write(`${JSON.stringify(command)}\n`);
        for (;;) {
          const event = JSON.parse((await lines.next()).value);
          if (event.type === awaited) return event;
        }
      }
      return { send, end: async () => (child.stdin.end(), (await once(child, 'exit'))[0]) };
    }
    return { home, server, run, spawnRpc };
  }

  test('hides and opens what pi has read, and pi’s file keeps it whole', async () => {
    const { home, server, run } = await command(
      readThenOpen((step) => ({ name: 'read', arguments: { path: `${step}.txt` } })),
    );
    for (let step = 1; step <= 16; step++) writeFileSync(join(home, `${step}.txt`), words(3000, `contents-${step}`));
    expect(await run('Read the files.')).toEqual({ stdout: 'Opened contents-1\n', stderr: '' });
    expect(server.rejections).toEqual([]);
    const sessions = join(home, '.pi/agent/sessions');
    const file = readdirSync(sessions, { recursive: true }).find((name) => name.endsWith('.jsonl'));
    const saved = readFileSync(join(sessions, file), 'utf8');
    expect(saved).toContain(words(3000, 'contents-2'));
    expect(saved).not.toMatch(/result is hidden|"type":"compaction"/);
    const stored = JSON.stringify(contentsOf(join(home, '.threadkeep')));
    expect(stored).toContain('Read the files.');
    expect(stored).not.toContain('made-up');
  });

  test('runs twice at once', async () => {
    const both = gate();
    const { server, run } = await command(
      () => (server.requests.length === 2 && both.open(), both.opened.then(() => 'ok')),
    );
    const answers = await Promise.all([run('One'), run('Two')]);
    expect(answers).toEqual(Array(2).fill({ stdout: 'ok\n', stderr: '' }));
  });

  test('keeps nothing of a session that pi does not save', async () => {
    const { home, run } = await command(() => 'ok');
    expect(await run('--no-session', 'A passing thought')).toEqual({ stdout: 'ok\n', stderr: '' });
    expect([existsSync(join(home, '.threadkeep')), readdirSync(join(home, 'tmp')).filter(isOurs)]).toEqual([false, []]);
  });

  test('starts a new session while the last one’s summary is still being written', async () => {
    const written = gate();
    const { server, spawnRpc } = await command(
      () => 'ok',
      () => written.opened.then(() => structured()),
    );
    const { send, end } = spawnRpc();
    for (let turn = 0; !server.requests.some(isSummaryRequest); turn++)
      await send({ type: 'prompt', message: words(3500, `turn-${turn}`) }, 'agent_settled');
    expect(await send({ type: 'new_session' }, 'response')).toMatchObject({ success: true });
    written.open();
    await send({ type: 'prompt', message: 'Hello' }, 'agent_settled');
    expect([server.requests.at(-1).messages.length, await end()]).toEqual([1, 0]);
  });
});

test.skipIf(!hosts)(
  'pi works through the proxy for five windows, across a restart, and never compacts',
  async () => {
    const [home, stateDir, contextWindow] = [tempDir(), tempDir(), 64_000];
    let [steps, opened] = [0, undefined];
    function respond(request) {
      if (isSummaryRequest(request)) return structured();
      if (opened === '') opened = request.messages.at(-1).text;
      const [id] = stubIds(request);
      if (id && opened === undefined) return ((opened = ''), calling('recall_read', { id }));
      return ++steps % 45 === 0 ? 'Done.' : calling('read', { path: `${steps}.txt` });
    }
    const server = await modelServer({ contextWindow, respond });
    for (let step = 1; step < 90; step++) writeFileSync(join(home, `${step}.txt`), words(3200, `contents-${step}`));
    for (const flags of [[], ['--continue']]) {
      const proxy = await startProxy(server.baseUrl, { stateDir, contextWindow });
      writeModels(
        join(home, '.pi/agent'),
        { providerConfig: { ...server.providerConfig, baseUrl: `${proxy.origin}/v1` } },
        contextWindow,
      );
      const env = { PATH: process.env.PATH, HOME: home, PI_OFFLINE: '1' };
      const args = ['--model', 'double/test', ...flags, '-p', 'Read the files.'];
      const running = promisify(execFile)(join(hosts, 'node_modules/.bin/pi'), args, { cwd: home, env });
      running.child.stdin.end();
      expect([(await running).stdout, proxy.warnings(), (await proxy.sessions()).length]).toEqual(['Done.\n', [], 1]);
      await proxy.kernel.close();
    }
    const saved = JSON.stringify(contentsOf(join(home, '.pi/agent/sessions')));
    expect([server.rejections, opened, /compaction/.test(saved)]).toEqual([
      [],
      expect.stringContaining('contents-'),
      false,
    ]);
    expect(saved.length / 4).toBeGreaterThan(contextWindow * 5);
  },
  120_000,
);
