import { describe, expect, test } from 'vitest';
import { TOKEN } from '../support/gateway.js';
import { conversation } from './clients.js';
import { MODEL, serveDouble } from './endpoint-support.js';

const calling = { text: 'Looking.', toolCalls: [{ name: 'look', arguments: { path: 'a' } }] };

describe.each([
  ['openai-responses', { temperature: 0.5, tool_choice: 'required' }, { store: true, prompt: { id: 'p' } }],
  [
    'anthropic-messages',
    { temperature: 0.5, tool_choice: { type: 'any' } },
    { tools: [{ type: 'web_search_20250305', name: 's' }] },
  ],
])('a client of %s before a provider of chat completions', (api, settings, untranslatable) => {
  async function connect(options) {
    const app = await serveDouble({ answer: ({ messages }) => (messages.at(-1).role === 'tool' ? 'Café.' : calling) });
    const client = { origin: `${app.url}/sessions/s`, apiKey: TOKEN, model: MODEL, ...options };
    return { ...app, chat: conversation(api, client, { look: ({ path }) => `Inside ${path}` }) };
  }

  test.each([true, false])('gets text and tool calls, with its settings applied (streaming: %s)', async (stream) => {
    const app = await connect({ stream, settings });
    const { text, promptTokens } = await app.chat.say('Look');
    const { body, messages, promptTokens: billed } = app.turns().at(-1);
    expect([text, promptTokens, messages.at(-1).text]).toEqual(['Café.', billed, 'Inside a']);
    expect(body).toMatchObject({ temperature: 0.5, tool_choice: 'required' });
    expect((await app.stored()).map(({ role }) => role)).toEqual(['user', 'assistant', 'toolResult', 'assistant']);
  });

  test('is refused what would be lost', async () => {
    const app = await connect({ settings: untranslatable });
    await expect(app.chat.say('Look')).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('cannot take'),
    });
    expect(app.server.requests).toEqual([]);
  });
});
