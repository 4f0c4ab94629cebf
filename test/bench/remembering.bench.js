// A real model is asked about what has left its small window, with `read` and the recall tools on offer. It also writes the summaries.
// THREADKEEP_BENCH_MODEL is a model of the Ollama at OLLAMA_HOST, such as ollama/smol3. THREADKEEP_BENCH_LOG names a file for its answers.
// --only tools,default keeps to some scenes or policies.
import { appendFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { openThreadkeep } from '@threadkeep/library';
import { recallTools, withThreadkeep } from '@threadkeep/library/ai-sdk';
import { generateText, jsonSchema, stepCountIs, wrapLanguageModel } from 'ai';
import { SCENES } from './remembering/scenes.js';
import { scratch, verdict } from './support.js';

const { THREADKEEP_BENCH_MODEL: name, THREADKEEP_BENCH_LOG: logFile, OLLAMA_HOST: host } = process.env;
const only = parseArgs({ options: { only: { type: 'string' } } }).values.only?.split(',') ?? [];
const WINDOW = 3200;
const SYSTEM = 'You are a helpful assistant. Answer in one short sentence. If you do not know, say so.';
const ADMITS = /\b(not|no|unable|unknown|cannot|sorry)\b|n['’]t\b/i;

const POLICIES = {
  whole: undefined,
  default: {},
  'threshold only': { plugins: { entries: { 'working-set': { config: { budgetTokens: 'off' } } } } },
  masking: { agents: { defaults: { compaction: { provider: 'masking' } } } },
};

function chosenAmong(all) {
  const named = Object.keys(all).filter((key) => only.includes(key));
  return named.length > 0 ? named : Object.keys(all);
}

const log = (text) => logFile && appendFileSync(logFile, `${text}\n`);

/** At temperature 0 a request has one answer, so policies that make the same request share it. */
const answered = new Map();

/** The real model, but for the steps in `script`, which build the conversation. */
function modelWith(script) {
  const baseURL = `${host?.includes('://') ? host : `http://${host ?? '127.0.0.1:11434'}`}/v1`;
  const real = createOpenAICompatible({ name: 'ollama', baseURL })(name.replace(/^ollama\//, ''));
  const middleware = {
    specificationVersion: 'v3',
    transformParams: ({ params }) => ({ ...params, temperature: 0 }),
    async wrapGenerate({ params, doGenerate }) {
      const isSummary = JSON.stringify(params.prompt).includes('You write the summary');
      if (!isSummary && script.length > 0) {
        const part = script.shift();
        const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls' };
        return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
      }
      const key = JSON.stringify([params.prompt, params.tools]);
      if (!answered.has(key)) answered.set(key, await doGenerate());
      const last = isSummary ? answered.get(key).content : params.prompt.at(-1).content;
      log(`  ${isSummary ? 'summary' : 'sent'}: ${JSON.stringify(last)}`);
      return answered.get(key);
    },
  };
  return wrapLanguageModel({ model: real, middleware });
}

async function play({ files, turns, questions }, config) {
  const script = [];
  const keep = config && (await openThreadkeep({ stateDir: scratch(), config }));
  const session = keep?.session('scene');
  const real = modelWith(script);
  const model = keep ? withThreadkeep(real, session, { contextWindow: WINDOW, isAside: false }) : real;
  const read = {
    description: 'Reads a file.',
    inputSchema: jsonSchema({ type: 'object', properties: { path: { type: 'string' } }, required: ['path'] }),
    execute: ({ path }) => files[path] ?? 'There is no such file.',
  };
  const tools = { read, ...(keep && recallTools(session)) };
  const history = [];
  async function say(text) {
    const messages = [...history, { role: 'user', content: text }];
    const limits = { stopWhen: stepCountIs(3), maxOutputTokens: 80, maxRetries: 0 };
    const result = await generateText({ model, system: SYSTEM, messages, tools, ...limits });
    await keep?.kernel.idle();
    return { ...result, text: result.text, messages: [messages.at(-1), ...result.response.messages] };
  }

  for (const [index, { user, read: path, answer }] of turns.entries()) {
    const input = JSON.stringify({ path });
    if (path) script.push({ type: 'tool-call', toolCallId: `call${index}`, toolName: 'read', input });
    script.push({ type: 'text', text: answer });
    history.push(...(await say(user)).messages);
  }

  // Each question takes the place of the one before, so no answer helps another.
  const counts = { asked: 0, right: 0, invented: 0, toolCalls: 0 };
  for (const { question, answer } of questions) {
    const { text, steps } = await say(question);
    const outcome = answer?.test(text) ? 'right' : ADMITS.test(text) || !text ? 'declined' : 'invented';
    log(`${outcome}: ${question} ${JSON.stringify(text)}`);
    if (answer) counts.asked++;
    if (outcome !== 'declined') counts[outcome]++;
    counts.toolCalls += steps.flatMap((step) => step.toolCalls).length;
  }
  await keep?.close();
  return counts;
}

if (name) {
  const rows = [];
  for (const scene of chosenAmong(SCENES)) {
    for (const policy of chosenAmong(POLICIES)) {
      log(`## ${scene}, ${policy}`);
      rows.push({ scene, policy, ...(await play(SCENES[scene], POLICIES[policy])) });
      log(JSON.stringify(rows.at(-1)));
    }
  }
  console.table(rows);
  const total = (policy, field) => rows.reduce((sum, row) => sum + (row.policy === policy ? row[field] : 0), 0);
  if (total('whole', 'asked') && total('default', 'asked')) {
    const [right, invented] = ['right', 'invented'].map((field) => ['default', 'whole'].map((p) => total(p, field)));
    verdict(`${right[0]} right, and ${right[1]} with the whole context; target 90%`, right[0] >= right[1] * 0.9);
    verdict(`${invented[0]} invented, and ${invented[1]} with the whole context`, invented[0] <= invented[1]);
  }
} else console.log('Skipped: set THREADKEEP_BENCH_MODEL to a model that is running.');
