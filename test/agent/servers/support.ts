import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { boot, until } from '../../support/kernel.js';
import { freePort } from '../../support/ports.js';

const { THREADKEEP_LLAMA_SERVER, THREADKEEP_OLLAMA, THREADKEEP_GGUF: GGUF } = process.env;
export const hasLlamaCpp = Boolean(THREADKEEP_LLAMA_SERVER && GGUF);
export const hasOllama = Boolean(THREADKEEP_OLLAMA && GGUF);

async function launch(program, args, env, port, readyPath) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
  const exited = once(child, 'close');
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));
  const url = `http://127.0.0.1:${port}`;
  async function stop() {
    child.kill();
    // llama.cpp does not always exit when asked.
    const force = setTimeout(() => child.kill('SIGKILL'), 2000);
    await exited;
    clearTimeout(force);
  }
  await until(async () => expect((await fetch(url + readyPath)).status).toBe(200)).catch(async () => {
    await stop();
    throw new Error(`${program} did not start:\n${log}`);
  });
  return { url, log: () => log, stop };
}

/** A llama.cpp server that is stopped when the test ends. */
export async function startLlamaCpp(flags, port?) {
  port ??= await freePort();
  const args = ['-m', GGUF, '--offline', '--threads', '1', '--host', '127.0.0.1', '--port', String(port), ...flags];
  const server = await launch(THREADKEEP_LLAMA_SERVER, args, {}, port, '/health');
  onTestFinished(server.stop);
  return server;
}

const CHAT = '{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n';
const WITH_TOOLS = `TEMPLATE """{{ if .Tools }}Tools: {{ range .Tools }}{{ . }}{{ end }}\n{{ end }}${CHAT}"""`;
const MODELFILES = {
  fixed: WITH_TOOLS,
  wide: `${WITH_TOOLS}\nPARAMETER num_ctx 6144`,
  toolless: `TEMPLATE """${CHAT}"""`,
};

/** An Ollama server with the models of `MODELFILES`, and 4,096 tokens for those that choose no window. */
export async function startOllama() {
  const port = await freePort();
  const home = mkdtempSync(join(tmpdir(), 'threadkeep-ollama-'));
  const env = {
    HOME: home,
    OLLAMA_HOST: `127.0.0.1:${port}`,
    OLLAMA_MODELS: join(home, 'models'),
    OLLAMA_NO_CLOUD: '1',
    OLLAMA_CONTEXT_LENGTH: '4096',
    // Dropped messages are logged only at this level.
    OLLAMA_DEBUG: '1',
  };
  const server = await launch(THREADKEEP_OLLAMA, ['serve'], env, port, '/api/version');
  for (const [name, settings] of Object.entries(MODELFILES)) {
    writeFileSync(join(home, name), `FROM ${GGUF}\n${settings}\nPARAMETER num_thread 1\n`);
    await promisify(execFile)(THREADKEEP_OLLAMA, ['create', name, '-f', join(home, name)], { env });
  }
  const loaded = async () => (await (await fetch(`${server.url}/api/ps`)).json()).models.map(({ name }) => name);
  return {
    ...server,
    loaded,
    truncations: () => server.log().match(/truncating input/g)?.length ?? 0,
    async unload(model) {
      await fetch(`${server.url}/api/generate`, { method: 'POST', body: JSON.stringify({ model, keep_alive: 0 }) });
      await until(async () => expect(await loaded()).not.toContain(`${model}:latest`));
    },
    async stop() {
      await server.stop();
      rmSync(home, { recursive: true, force: true });
    },
  };
}

/** Passes everything on to a server, and notes each chat call with the server's own counts. */
async function recordingProxy(upstream) {
  const calls = [];
  const proxy = createServer(async (request, response) => {
    try {
      const body = (await text(request)) || undefined;
      const answer = await fetch(upstream + request.url, { method: request.method, body });
      const said = await answer.text();
      if (request.url.endsWith('/chat/completions')) {
        const number = (field) => Number(new RegExp(`"${field}":(\\d+)`).exec(said)?.[1]);
        calls.push({
          body: JSON.parse(body),
          refusal: !answer.ok || said.includes('"error"') ? said : undefined,
          prompt: number('prompt_tokens'),
          cached: number('cached_tokens'),
        });
      }
      response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(said);
    } catch {
      response.destroy();
    }
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close().closeAllConnections());
  return { calls, baseUrl: `http://127.0.0.1:${proxy.address().port}/v1` };
}

/** Every default plugin, on files. The provider has an id that says nothing, and only an address unless `entry` is given. */
export async function connect(server, { model = 'fixed', entry } = {}) {
  const { calls, baseUrl } = await recordingProxy(server.url);
  const config = {
    models: { providers: { lab: { baseUrl, models: entry ? [{ id: model, ...entry }] : [] } } },
    agents: { defaults: { model: `lab/${model}` } },
  };
  const app = await boot({ script: null, config, without: [], storage: null });
  return {
    ...app,
    calls,
    refusals: () => calls.flatMap(({ refusal }) => refusal ?? []),
    model: async () => app.kernel.use('models').resolve(`lab/${model}`, await app.row()),
    /** Each turn must be answered. With `app.send` for `say`, turns do not wait for housekeeping. */
    async converse(turns, textFor, { say = app.say, sessionKey } = {}) {
      for (let turn = 0; turn < turns; turn++) {
        const { error, replies } = await say(textFor(turn), sessionKey && { sessionKey });
        expect({ turn, error: error?.message, reply: replies.at(-1) }).toEqual({ turn, reply: 'Noted.' });
      }
    },
  };
}

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join(' ');

/** A few hundred tokens a message by our count. The servers count the Hindi far higher. */
export const english = (turn) => lines(26, (line) => `On day ${turn} the pilot read line ${line} of the tide table.`);
const hindi = (turn) => lines(14, (line) => `दिन ${turn} को नाविक ने ज्वार तालिका की पंक्ति ${line} ध्यान से पढ़ी।`);
/** Each with the turns that fill a window of 4,096 tokens more than twice. */
export const LANGUAGES = [
  ['English', english, 26],
  ['Hindi, which it counts far higher than we do', hindi, 14],
];
