// An OpenAI chat server with a prefix cache. It answers from the script, and keeps a record of each request.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { answerHousekeeping } from './housekeeping.js';
import { tokensOf, turnsIn } from './workloads.js';

const CHAT_MS = 50;
const HOUSEKEEPING_MS = 3000;

/** Returns how many tokens of a prompt are cached: the longest run of whole blocks that a living entry starts with. */
function createCache(ttlMs, clock) {
  const lastUsed = new Map();
  return (blocks) => {
    const now = clock.now();
    const hash = createHash('sha256');
    let cached = 0;
    for (const block of blocks) {
      const prefix = hash.update(block).update('\0').copy().digest('hex');
      if (lastUsed.has(prefix) && now - lastUsed.get(prefix) <= ttlMs) cached += tokensOf(block);
      lastUsed.set(prefix, now);
    }
    return cached;
  };
}

function parse({ messages: sent, tools = [] }) {
  const messages = sent.map(({ role, content, tool_calls = [], tool_call_id }) => ({
    role,
    text: Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? ''),
    calls: tool_calls.map((call) => `${call.id} ${call.function.name} ${call.function.arguments}`),
    callId: tool_call_id,
    arguments: tool_calls.map((call) => call.function.arguments),
  }));
  const blocks = messages.map(({ role, text, calls }) => [role, text, ...calls].join('\n'));
  if (tools.length > 0) blocks.unshift(JSON.stringify(tools));
  return { messages, blocks, toolNames: tools.map((tool) => tool.function.name) };
}

function send(response, { stream, model }, { text, calls }, { id, input, cached, output }) {
  const toolCalls = calls.map((call, index) => ({
    index,
    id: call.id,
    type: 'function',
    function: { name: call.name, arguments: JSON.stringify(call.args) },
  }));
  const message = { role: 'assistant', content: text, tool_calls: calls.length > 0 ? toolCalls : undefined };
  const finish_reason = calls.length > 0 ? 'tool_calls' : 'stop';
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
  };
  const body = (object, rest) => JSON.stringify({ id: `chatcmpl-${id}`, object, created: 0, model, ...rest });
  response.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' });
  if (!stream) return response.end(body('chat.completion', { choices: [{ index: 0, message, finish_reason }], usage }));
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ];
  for (const chunk of chunks) response.write(`data: ${body('chat.completion.chunk', chunk)}\n\n`);
  return response.end('data: [DONE]\n\n');
}

function refuse(response, input, window) {
  const message = `This model's maximum context length is ${window} tokens. However, your messages resulted in ${input} tokens.`;
  response.writeHead(400, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ error: { message, type: 'invalid_request_error', code: 'context_length_exceeded' } }));
}

export async function startDouble(script, { cache, sizes }, clock) {
  const readCache = createCache(cache.ttlMs, clock);
  const requests = [];
  let busy = 0;
  let lastAnswered = 0;

  /** A cut may fall inside a turn: before a request's first turn, or around all of a later stage of one summary. */
  function heldTurns(numbers) {
    const known = numbers.length > 0 ? numbers : (requests.findLast(({ kind }) => kind === 'summary')?.turns ?? []);
    return script.turns.slice(Math.max(0, Math.min(...known) - 1), Math.max(...known) + 1);
  }

  const server = createServer(async (request, response) => {
    const body = await json(request);
    const prompt = parse(body);
    const input = prompt.blocks.reduce((sum, block) => sum + tokensOf(block), 0);
    const turns = [...new Set(prompt.blocks.flatMap(turnsIn))];
    const record = { id: requests.length, turn: script.turnIndex, kind: 'overflow', input, turns };
    requests.push(record);
    if (input > sizes.window) return refuse(response, input, sizes.window);

    const step = script.takeStep(prompt.messages);
    const answer = step
      ? { ...step, kind: 'chat', isQuick: true }
      : answerHousekeeping(prompt, heldTurns(turns), record.id);
    const output = tokensOf(answer.text + answer.calls.map(({ args }) => JSON.stringify(args)).join(''));
    Object.assign(record, { kind: answer.kind, cached: readCache(prompt.blocks), output });
    busy++;
    await sleep(answer.isQuick ? CHAT_MS : HOUSEKEEPING_MS);
    busy--;
    lastAnswered = performance.now();
    return send(response, body, answer, record);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    /** Resolves once no request has been under way for a second. */
    async quiet() {
      const isActive = () => busy > 0 || performance.now() - lastAnswered < 1000;
      while (isActive()) await sleep(100);
    },
  };
}
