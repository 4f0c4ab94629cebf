// An agent's loop on each vendor's own SDK, which is given nothing but a base URL.
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { step } from './endpoint-support.js';

const ANY = { type: 'object', properties: {}, additionalProperties: true };
const png = (image) => `data:image/png;base64,${image}`;
const pdf = (document) => `data:application/pdf;base64,${document}`;
const given = (...parts) => parts.filter(Boolean);
const MARK = { type: 'ephemeral' };

const openAi = ({ origin, apiKey, headers }) =>
  new OpenAI({ baseURL: `${origin}/v1`, apiKey, defaultHeaders: headers, maxRetries: 0 });

const chat = (options) => ({
  user: ({ text }) => ({ role: 'user', content: text }),
  results: (done) => done.map(({ id, output }) => ({ role: 'tool', tool_call_id: id, content: output })),
  async ask(system, history, tools) {
    const message = await step(openAi(options), {
      model: options.model,
      messages: [{ role: 'system', content: system }, ...history],
      ...(options.stream && { stream: true, stream_options: { include_usage: true } }),
      ...(tools.length > 0 && {
        tools: tools.map((name) => ({ type: 'function', function: { name, parameters: ANY } })),
      }),
      ...options.settings,
    });
    const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
      id,
      name: call.name,
      input: JSON.parse(call.arguments),
    }));
    return { added: [message], text: message.content, calls };
  },
});

const responses = (options) => ({
  user: ({ text, image, document, link }) => ({
    role: 'user',
    content: given(
      { type: 'input_text', text },
      (image || link) && { type: 'input_image', image_url: link ?? png(image), detail: 'auto' },
      document && { type: 'input_file', filename: 'report.pdf', file_data: pdf(document) },
    ),
  }),
  results: (done) => done.map(({ id, output }) => ({ type: 'function_call_output', call_id: id, output })),
  async ask(instructions, input, tools) {
    const offered = tools.map((name) => ({ type: 'function', name, parameters: ANY, strict: false }));
    const body = {
      model: options.model,
      instructions,
      input,
      tools: offered,
      store: false,
      prompt_cache_key: 'one',
      include: ['reasoning.encrypted_content'],
      ...options.settings,
    };
    const client = openAi(options).responses;
    const { output, usage } = await (options.stream ? client.stream(body).finalResponse() : client.create(body));
    // The SDK's helper adds fields of its own, which the API would refuse.
    const added = JSON.parse(JSON.stringify(output, (name, value) => (name.startsWith('parsed') ? undefined : value)));
    const calls = output.flatMap((item) =>
      item.type === 'function_call' ? { id: item.call_id, name: item.name, input: JSON.parse(item.arguments) } : [],
    );
    const text = output.findLast(({ type }) => type === 'message')?.content[0].text;
    return { added, text, calls, promptTokens: usage.input_tokens };
  },
});

const messages = (options) => ({
  user: ({ text, image, document, link, isCacheMarked }) => ({
    role: 'user',
    content: given(
      { type: 'text', text, ...(isCacheMarked && { cache_control: MARK }) },
      image && { type: 'image', source: { type: 'base64', media_type: 'image/png', data: image } },
      link && { type: 'image', source: { type: 'url', url: link } },
      document && { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: document } },
    ),
  }),
  results: (done) => [
    {
      role: 'user',
      content: done.map(({ id, output }) => ({ type: 'tool_result', tool_use_id: id, content: output })),
    },
  ],
  async ask(system, history, tools) {
    const { origin, apiKey, headers, model } = options;
    const client = new Anthropic({ baseURL: origin, apiKey, defaultHeaders: headers, maxRetries: 0 }).messages;
    const body = {
      model,
      system,
      messages: options.marksCache ? withLastMarked(history) : history,
      max_tokens: 2000,
      ...(tools.length > 0 && { tools: tools.map((name) => ({ name, input_schema: ANY })) }),
      ...options.settings,
    };
    const { content, usage } = await (options.stream ? client.stream(body).finalMessage() : client.create(body));
    const text = content.findLast(({ type }) => type === 'text')?.text;
    const promptTokens =
      usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
    const added = [{ role: 'assistant', content: JSON.parse(JSON.stringify(content)) }];
    return { added, text, calls: content.filter(({ type }) => type === 'tool_use'), promptTokens };
  },
});

function withLastMarked(history) {
  const { content, ...last } = history.at(-1);
  return history.with(-1, { ...last, content: content.with(-1, { ...content.at(-1), cache_control: MARK }) });
}

export const CLIENTS = { 'openai-completions': chat, 'openai-responses': responses, 'anthropic-messages': messages };
export const APIS = Object.keys(CLIENTS);

/** Plays one turn to its answer. `steps` is what it adds to the history after the user's message. */
export async function playTurn(client, { system = 'You are a careful engineer.', history, tools = {} }) {
  for (const steps = []; ; ) {
    const { added, text, calls, promptTokens } = await client.ask(system, [...history, ...steps], Object.keys(tools));
    steps.push(...added);
    if (calls.length === 0) return { text, steps, promptTokens };
    const done = [];
    for (const { id, name, input } of calls) done.push({ id, output: await tools[name](input) });
    steps.push(...client.results(done));
  }
}

/** A conversation that keeps its whole history. `options.origin` may change between turns. */
export function conversation(api, options, tools) {
  const history = [];
  return {
    history,
    async say(text) {
      const client = CLIENTS[api](options);
      history.push(client.user({ text }));
      const turn = await playTurn(client, { history, tools });
      history.push(...turn.steps);
      return turn;
    },
  };
}
