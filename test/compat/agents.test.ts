// Real coding agents through the proxy. `.ci/agents` installs them, and runs this in a network that has only loopback.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { startProxy } from '../serving/proxy-support.js';
import { json } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { requireLoopbackOnly } from '../support/namespace.js';
import { plainServer } from '../support/plain-server.js';
import { structured } from '../support/summaries.js';

const { THREADKEEP_NAMESPACE: isConfined, THREADKEEP_CODEX: CODEX, THREADKEEP_OPENCODE: OPENCODE } = process.env;
if (isConfined) requireLoopbackOnly();

const WINDOW = 60_000;
const STEPS_IN_A_TURN = 42;
const SUB_TASK = 'Count to three for the parent.';

const events = (chunks) => ({
  headers: { 'content-type': 'text/event-stream' },
  body: chunks
    .map((chunk) => `${chunk.type ? `event: ${chunk.type}\n` : ''}data: ${JSON.stringify(chunk)}\n\n`)
    .join(''),
});

function responsesAnswer(id, tokens, { text, name, namespace, input }) {
  const item = name
    ? {
        type: 'function_call',
        id: `fc_${id}`,
        call_id: `call_${id}`,
        name,
        namespace,
        arguments: JSON.stringify(input),
      }
    : { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text }] };
  const usage = { input_tokens: tokens, output_tokens: 10, total_tokens: tokens + 10 };
  return events([
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id, status: 'completed', usage } },
  ]);
}

function chatAnswer(id, tokens, { text, name, input }) {
  const call = { index: 0, id: `call_${id}`, type: 'function', function: { name, arguments: JSON.stringify(input) } };
  const chunk = (delta, reason = null, usage) => ({
    id,
    model: 'm',
    choices: [{ index: 0, delta, finish_reason: reason }],
    usage,
  });
  const usage = { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 };
  return events([
    chunk(name ? { tool_calls: [call] } : { content: text }),
    chunk({}, name ? 'tool_calls' : 'stop', usage),
  ]);
}

/** A model that prints long lists with the agent's shell, starts one sub-agent, and opens the first stub that it sees. */
async function scripted(path, write, { shell, subAgent, isSubAgent }) {
  const seen = { steps: 0, subAgentCalls: 0, toolless: 0, largest: 0, opened: undefined };
  function next({ body, headers }, text) {
    if (text.includes('You write the summary')) return { text: structured() };
    if (!body.tools?.length) return (seen.toolless++, { text: 'A title' });
    if (isSubAgent(headers)) return (seen.subAgentCalls++, { text: 'One, two, three.' });
    if (seen.opened === false)
      seen.opened = /item 17 of list/.test(JSON.stringify((body.input ?? body.messages).at(-1)));
    const [, id] = /recall_read id \\"(\w+)/.exec(text) ?? [];
    if (id && seen.opened === undefined) return ((seen.opened = false), { name: 'recall_read', input: { id } });
    if (++seen.steps % STEPS_IN_A_TURN === 0) return { text: 'Done.' };
    return seen.steps === 20 ? subAgent(body) : shell(`seq -f 'item %g of list ${seen.steps}' 700`);
  }
  const server = await plainServer({
    [path](request) {
      const text = JSON.stringify(request.body);
      const tokens = Math.ceil(text.length / 4);
      seen.largest = Math.max(seen.largest, tokens);
      return write(`r${server.requests.length}`, tokens, next(request, text));
    },
  });
  return { server, seen };
}

async function run(command, args, home, env) {
  const running = promisify(execFile)(command, args, {
    cwd: join(home, 'project'),
    env: { PATH: process.env.PATH, HOME: home, ...env },
    maxBuffer: Infinity,
  });
  running.child.stdin.end();
  return (await running).stdout;
}

/** Two turns, each through a new proxy on the same state. Gives the sessions that the proxy has then. */
async function twoTurns(upstream, play) {
  const [home, stateDir] = [tempDir(), tempDir()];
  mkdirSync(join(home, 'project'));
  let sessions;
  for (const turn of [0, 1]) {
    const proxy = await startProxy(upstream.url, { stateDir, contextWindow: WINDOW });
    await play(home, `${proxy.origin}/v1`, turn);
    expect(proxy.warnings()).toEqual([]);
    sessions = await proxy.sessions();
    await proxy.kernel.close();
  }
  return { home, sessions };
}

/** The agent's own file shows that it never compacted, and how large its history became. */
async function expectWholeHistory(file) {
  const { peakContextTokens, turns, bill, baselineBill } = await json(tempDir(), [
    'replay',
    file,
    '--context-window',
    '1000000',
  ]);
  expect([turns >= 2, peakContextTokens > 0, bill.cost < baselineBill.cost]).toEqual([true, true, true]);
  expect(baselineBill.total.input).toBeGreaterThan(WINDOW * 5);
}

describe.skipIf(!isConfined)('with only its base URL changed', { timeout: 600_000 }, () => {
  test.skipIf(!CODEX)('Codex works for five windows, with a sub-agent and a restart, and never compacts', async () => {
    const { server, seen } = await scripted('/v1/responses', responsesAnswer, {
      shell: (cmd) => ({ name: 'exec_command', input: { cmd } }),
      subAgent({ tools }) {
        const group = tools.find((tool) => tool.tools?.some(({ name }) => name === 'spawn_agent'));
        return { name: 'spawn_agent', namespace: group?.name, input: { message: SUB_TASK } };
      },
      isSubAgent: (headers) => headers['x-openai-subagent'],
    });
    const { home, sessions } = await twoTurns(server, (folder, baseUrl, turn) => {
      const settings = [
        'model_provider="proxy"',
        `model_providers.proxy={name="proxy",base_url="${baseUrl}",env_key="OPENAI_API_KEY"}`,
        `model_context_window=${WINDOW}`,
        'model="m"',
      ];
      const flags = ['--skip-git-repo-check', '-s', 'danger-full-access', ...settings.flatMap((each) => ['-c', each])];
      return run(CODEX, ['exec', ...flags, ...(turn ? ['resume', '--last'] : []), 'Print the lists.'], folder, {
        OPENAI_API_KEY: 'made-up',
      });
    });
    expect(seen).toMatchObject({ steps: STEPS_IN_A_TURN * 2, subAgentCalls: 1, toolless: 0, opened: true });
    expect([seen.largest < WINDOW, sessions.length]).toEqual([true, 2]);
    const rollouts = readdirSync(join(home, '.codex/sessions'), { recursive: true }).filter((name) =>
      name.endsWith('.jsonl'),
    );
    await expectWholeHistory(join(home, '.codex/sessions', rollouts.sort()[0]));
  });

  test.skipIf(!OPENCODE)(
    'OpenCode works for five windows, with a sub-agent and a restart, and never compacts',
    async () => {
      const { server, seen } = await scripted('/v1/chat/completions', chatAnswer, {
        shell: (command) => ({ name: 'bash', input: { command, description: 'Prints a list' } }),
        subAgent: () => ({ name: 'task', input: { description: 'Count', prompt: SUB_TASK, subagent_type: 'general' } }),
        isSubAgent: (headers) => headers['x-parent-session-id'],
      });
      const { home, sessions } = await twoTurns(server, (folder, baseURL, turn) => {
        const models = { m: { limit: { context: WINDOW, output: 4000 } } };
        const provider = {
          proxy: { npm: '@ai-sdk/openai-compatible', options: { baseURL, apiKey: 'made-up' }, models },
        };
        const config = { autoupdate: false, share: 'disabled', model: 'proxy/m', provider };
        writeFileSync(join(folder, 'project/opencode.json'), JSON.stringify(config));
        return run(OPENCODE, ['run', ...(turn ? ['--continue'] : []), 'Print the lists.'], folder);
      });
      // Its one call without tools asks for a title.
      expect(seen).toMatchObject({ steps: STEPS_IN_A_TURN * 2, subAgentCalls: 1, toolless: 1, opened: true });
      expect([seen.largest < WINDOW, sessions.length]).toEqual([true, 2]);
      const id = server.requests.at(-1).headers['x-session-id'];
      await run('sh', ['-c', '"$0" export "$1" > session.json', OPENCODE, id], home);
      await expectWholeHistory(join(home, 'project/session.json'));
    },
  );
});
