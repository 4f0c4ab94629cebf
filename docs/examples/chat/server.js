import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { serve } from '@hono/node-server';
import { convertToModelMessages, generateId, streamText } from 'ai';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { openThreadkeep, storagePostgres } from 'threadkeep';
import { saveUiMessages, uiMessages, withThreadkeep } from 'threadkeep/ai-sdk';

const { DATABASE_URL: url, MODEL_URL: baseURL, MODEL_KEY: apiKey, MODEL, PORT = 3000 } = process.env;
const config = { plugins: { entries: { 'storage-postgres': { config: { url } } } } };
const keep = await openThreadkeep({ plugins: [storagePostgres], config });
const yourModel = createOpenAICompatible({ name: 'yours', baseURL, apiKey, includeUsage: true })(MODEL);
const app = new Hono();

// Put your own sign-in here. Anyone can be any user at /as/NAME.
app.get('/as/:user', (c) => (setCookie(c, 'user', c.req.param('user')), c.redirect('/')));
const prefixOf = (c) => `${encodeURIComponent(getCookie(c, 'user') ?? 'guest')}:`;
const chatOf = (c) => keep.session(prefixOf(c) + c.req.param('id'));

app.get('/', (c) => c.html('<!doctype html><title>Chats</title><div id="app"></div><script src="/page.js"></script>'));
app.get('/page.js', async (c) => {
  const { outputFiles } = await build({ entryPoints: ['page.jsx'], bundle: true, jsx: 'automatic', write: false });
  return c.body(outputFiles[0].text, 200, { 'content-type': 'text/javascript; charset=utf-8' });
});

app.get('/chats', async (c) => {
  const { sessions } = await keep.list({ prefix: prefixOf(c) });
  return c.json(sessions.map(({ name, title }) => ({ id: name.slice(prefixOf(c).length), title })));
});
app.get('/chats/:id', async (c) => c.json(await uiMessages(chatOf(c))));
app.get('/chats/:id/meter', async (c) => c.json({ ...(await chatOf(c).status()), ...(await chatOf(c).usage()) }));
app.delete('/chats/:id', async (c) => c.json(await chatOf(c).erase()));
app.post('/chats/:id', async (c) => {
  const [chat, { messages }] = [chatOf(c), await c.req.json()];
  if (messages.length === 1) await chat.setTitle(messages[0].parts[0].text.slice(0, 60));
  const model = withThreadkeep(yourModel, chat, { contextWindow: 128_000 });
  return streamText({ model, messages: await convertToModelMessages(messages) }).toUIMessageStreamResponse({
    originalMessages: messages,
    generateMessageId: generateId,
    onFinish: (ended) => saveUiMessages(chat, ended.messages),
  });
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(PORT) }, ({ port }) =>
  console.log(`http://127.0.0.1:${port}`),
);
