// What a session does for any caller's loop, beyond the conversations of the loop suite.
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { providerTools, safeBoundaries, textOf } from '@threadkeep/transcript';
import { generateText } from 'ai';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { words } from '../../support/kernel.js';
import { open, provider } from './support.js';

const text = (role, said) => ({ role, content: [{ type: 'text', text: said }] });
const [user, assistant] = ['user', 'assistant'].map((role) => (said) => text(role, said));
const OK = [{ type: 'text', text: 'ok' }];
const offering = (...names) => ({ tools: names.map((name) => ({ type: 'function', name })) });
const system = (content) => ({ role: 'system', content });
const call = (toolCallId) => ({ type: 'tool-call', toolCallId, toolName: 'look', input: {} });
const result = (toolCallId) => ({
  role: 'tool',
  content: [{ type: 'tool-result', toolCallId, toolName: 'look', output: { type: 'text', value: 'seen' } }],
});

/** A session whose model answers "ok", and records its prompts. */
async function start(options = {}) {
  const app = await open({ plugins: [memoryStorage()] });
  const session = app.keep.session('s');
  const prompts = [];
  const replies = [];
  const doGenerate = async ({ prompt }) => (prompts.push(prompt), { content: (await replies.shift()?.()) ?? OK });
  const given = { specificationVersion: 'v3', provider: 'p', modelId: 'm', doGenerate };
  async function send(prompt, { tools, toolChoice, ...more } = {}) {
    await withThreadkeep(given, session, { ...options, ...more }).doGenerate({ prompt, tools, toolChoice });
    await app.keep.kernel.idle();
    return prompts.at(-1);
  }
  const branch = async () => (await app.keep.kernel.read(session.key)).branch;
  const said = async () => (await branch()).flatMap(({ message }) => (message?.role === 'user' ? textOf(message) : []));
  return { ...app, session, replies, send, said };
}

describe('repair', () => {
  test('leaves a valid history as the caller’s own array, with odd ids and results out of order', async () => {
    const calls = { role: 'assistant', content: [call('a.b:0'), call('a.b:1')] };
    const prompt = [
      user('one'),
      user(' '),
      calls,
      result('a.b:1'),
      result('a.b:0'),
      calls,
      result('a.b:0'),
      result('a.b:1'),
    ];
    expect(await (await start()).send(prompt)).toBe(prompt);
  });

  test('answers a call that has no result, drops a result that has no call, and touches nothing else', async () => {
    const prompt = [user('one'), { role: 'assistant', content: [call('a')] }, user('two'), result('b'), user('three')];
    const sent = await (await start()).send(prompt);
    expect(sent.map((message) => prompt.indexOf(message))).toEqual([0, 1, -1, 2, 4]);
    expect(sent[2].content).toMatchObject([{ toolCallId: 'a', output: { type: 'error-text' } }]);
  });

  test('keeps to the strict form once the provider has rejected another', async () => {
    const { model, server } = await provider();
    const wrapped = withThreadkeep(model, (await open()).keep.session('s'));
    const id = 'x'.repeat(60);
    const messages = [user('half an emoji \ud83d'), { role: 'assistant', content: [call(id)] }, result(id)];
    for (const next of ['one', 'two']) {
      messages.push(user(next));
      messages.push(...(await generateText({ model: wrapped, messages, maxRetries: 0 })).response.messages);
    }
    expect(server.rejections).toHaveLength(1);
    expect(server.requests.at(-1).messages.filter(({ role }) => role === 'tool')).toHaveLength(1);
  });

  test('a refused message that is sent again reaches the provider again', async () => {
    const replies = [{ status: 400, body: { error: { message: 'Flagged by our content policy.' } } }, 'ok'];
    const { model, turns } = await provider({ answer: () => replies.shift() });
    const wrapped = withThreadkeep(model, (await open()).keep.session('s'));
    await expect(generateText({ model: wrapped, prompt: 'hi' })).rejects.toThrow('Flagged');
    await generateText({ model: wrapped, prompt: 'hi' });
    expect(turns().map(({ messages }) => messages.at(-1).text)).toEqual(['hi', 'hi']);
  });
});

describe('side calls', () => {
  const MAIN = system('You are the assistant of a travel agency.');
  const FIRST = [user('Plan a week in Lisbon'), assistant('ok')];

  test('one that outgrows the window keeps most steps’ prompts as they were, so that the cache holds', async () => {
    const { send } = await start({ contextWindow: 16_000, isAside: true });
    const history = [user('Research this.')];
    const sent = [];
    for (let step = 0; step < 50; step++) {
      history.push(assistant(words(600, `step-${step}`)), user('Go on.'));
      sent.push(JSON.stringify(await send([...history])));
    }
    const rewritten = sent.slice(1).filter((prompt, at) => !prompt.startsWith(sent[at].slice(0, -1)));
    expect(rewritten.length).toBeOneOf([2, 3, 4]);
    expect(Math.max(...sent.map((prompt) => prompt.split(' ').length))).toBeLessThan(16_000 * 0.9);
  });

  test('a title that quotes the conversation is one, with no system prompt on either side', async () => {
    const { send, said } = await start();
    await send(FIRST.slice(0, 1));
    await send([user('Title: Plan a week in Lisbon')]);
    expect(await said()).toEqual(['Plan a week in Lisbon']);
  });

  test.each([
    ['a title', (history) => [user(`Give a title to a chat of ${history.length} messages`)]],
    ['a suggestion', (history) => [...history, user('What could I ask next?')]],
  ])('%s with the conversation’s own settings is one from its second time on', async (_, ask) => {
    const { send, said, stored } = await start();
    const history = [MAIN];
    for (const next of ['one', 'two', 'three']) {
      await send([...history, user(next)]);
      history.push(user(next), assistant('ok'));
      await send([MAIN, ...ask(history.slice(1))]);
    }
    expect([await said(), (await stored('s')).length]).toEqual([['one', 'two', 'three'], 8]);
  });

  test('a title that comes before the first turn does not make that turn one', async () => {
    const { send, said } = await start();
    await send([system('Write a title.'), user('Title: Plan a week in Lisbon')]);
    await send([MAIN, FIRST[0]]);
    expect(await said()).toEqual(['Plan a week in Lisbon']);
  });

  test('a first message that is reworded again and again is none', async () => {
    const { send, said } = await start();
    for (const city of ['Lisbon', 'Porto', 'Faro']) {
      await send([MAIN, user(`Plan a week in ${city}`)]);
      expect(await said()).toEqual([`Plan a week in ${city}`]);
    }
  });

  test.each(['full', 'new'])('a conversation whose system prompt changes loses no turn (%s)', async (history) => {
    const { send, said } = await start({ history });
    const all = [];
    for (const [index, next] of ['one', 'two', 'three', 'four'].entries()) {
      const prompt = index === 0 ? MAIN : system('Réponds en français.');
      all.push(user(next));
      expect(await send([prompt, ...(history === 'new' ? [user(next)] : all)])).toEqual([prompt, ...all]);
      all.push(assistant('ok'));
    }
    expect(await said()).toEqual(['one', 'two', 'three', 'four']);
  });

  test.each([
    [
      'documents that were retrieved',
      system(`${MAIN.content}\nDocuments: refunds are granted within thirty days of any purchase`),
      {},
    ],
    ['documents alone', system(words(100, 'Documents:')), {}],
    ['one more tool', MAIN, offering('look', 'book')],
  ])('a turn with %s is none, also after a tool that never answered', async (_, prompt, more) => {
    const { send, said, replies } = await start({ history: 'new' });
    if (more.tools) replies.push(() => [call('a')]);
    await send([MAIN, user('one')], more.tools && offering('look'));
    expect(await send([prompt, user('two')], more)).toContainEqual(user('one'));
    await send([MAIN, user('three')], more);
    expect(await said()).toEqual(['one', 'two', 'three']);
  });

  test.each([
    [
      'on the last messages',
      (history) => [system('Suggest follow-ups.'), ...history.slice(-2), user('Suggest some')],
      {},
    ],
    [
      'by a forced tool',
      (history) => [system('Classify it.'), ...history, user('Go')],
      { ...offering('label'), toolChoice: { type: 'required' } },
    ],
  ])('a request %s is one, although each turn has other documents in its prompt', async (_, ask, more) => {
    const { send, stored } = await start();
    const history = [];
    for (const next of ['one', 'two', 'three']) {
      const documents = Array.from({ length: 40 }, (_, index) => next + index).join(' ');
      await send([system(`${MAIN.content} ${documents}`), ...history, user(next)], offering('look'));
      history.push(user(next), assistant('ok'));
      await send(ask(history), more);
    }
    expect(await stored('s')).toHaveLength(6);
  });

  test('a search query that is rewritten before each turn is one from its second time on', async () => {
    const { send, stored } = await start();
    const history = [];
    for (const next of ['one', 'two', 'three']) {
      history.push(user(next));
      await send([system('Rewrite the question for a search.'), ...history.slice(-2)]);
      await send([MAIN, ...history], offering('look'));
      history.push(assistant('ok'));
    }
    expect(await stored('s')).toHaveLength(6);
  });

  test('several in a row, with like prompts, do not join a history of new messages', async () => {
    const { send, said } = await start({ history: 'new' });
    await send([MAIN, user('one')]);
    for (const what of ['a short title', 'three tags', 'some questions to ask', 'two queries to search by'])
      await send([system(`Generate ${what} for this conversation.`), user('Go')]);
    await send([MAIN, user('two')]);
    expect(await said()).toEqual(['one', 'two']);
  });

  test('one that is rejected for the conversation’s sake is sent that as plain text', async () => {
    const { send, replies } = await start({ history: 'new' });
    const photo = { type: 'file', mediaType: 'image/png', data: new URL('https://example.com/a.png') };
    await send([MAIN, { role: 'user', content: [photo] }]);
    const gone = { statusCode: 400, responseBody: 'Error while downloading https://example.com/a.png.' };
    replies.push(() => Promise.reject(Object.assign(new Error('Bad request'), gone)));
    expect(JSON.stringify(await send([system('Write a title.'), user('Go')]))).not.toContain('"file"');
  });

  test.each(['full', 'new'])('a sub-agent or a title stores nothing after an erasure (%s)', async (history) => {
    const { send, session, replies, said } = await start({ history });
    for (const [reply, more] of [
      [[call('a')], offering('web')],
      [OK, {}],
    ]) {
      replies.push(() => reply);
      await send([MAIN, user('My secret')], offering('look'));
      await session.erase();
      await send([system('Work on this text.'), user('About: My secret')], more);
      expect(await said()).toEqual([]);
    }
  });

  test('after an erasure, a chat of new messages without tools stores no title, and loses no turn', async () => {
    const { send, session, said } = await start({ history: 'new' });
    await send([MAIN, user('My locker code is secret')]);
    await session.erase();
    await send([system('Write a title.'), user('User: My locker code is secret')]);
    await send([system('Speak as a pirate would.'), user('Hello again')]);
    expect(await said()).toEqual(['Hello again']);
  });

  test.each([
    ['the usual prompt', MAIN],
    ['another prompt', system('Book what they ask for.')],
  ])('a turn of new messages that forces a tool under %s is kept', async (_, prompt) => {
    const { send, replies, said } = await start({ history: 'new' });
    await send([MAIN, user('one')], offering('look'));
    replies.push(() => [call('a')]);
    await send([prompt, user('two')], { ...offering('book'), toolChoice: { type: 'required' } });
    expect(await send([prompt, result('a')], offering('book'))).toContainEqual(user('two'));
    expect(await said()).toEqual(['one', 'two']);
  });

  test.each([
    ['a sub-agent', [call('a')], offering('web')],
    ['a title', OK, {}],
  ])('%s whose prompt adds to the conversation’s is one', async (_, reply, more) => {
    const { send, replies, said } = await start({ history: 'new' });
    replies.push(() => reply);
    await send([MAIN, user('one')], offering('look'));
    await send([system(`${MAIN.content} Now do only this small task, and report back briefly.`), user('Go')], more);
    expect(await said()).toEqual(['one']);
  });

  test('the caller can say which a call is', async () => {
    const { send, said } = await start();
    await send([MAIN, FIRST[0]]);
    await send([MAIN, ...FIRST, user('aside')], { isAside: true });
    await send([system('Sois bref.'), ...FIRST, user('own')], { isAside: false });
    expect(await said()).toEqual(['Plan a week in Lisbon', 'own']);
  });

  test('one that outgrows the window is shortened', async () => {
    const { send } = await start({ contextWindow: 8000 });
    const steps = ['a', 'b', 'c', 'd'].flatMap((id) => [user(words(2500, id)), assistant('ok')]);
    const sent = await send([...steps, user('last')], { isAside: true });
    expect([JSON.stringify(sent).length < 8000 * 5, sent.at(-1)]).toEqual([true, user('last')]);
  });
});

describe('files', () => {
  const file = (data) => ({ role: 'user', content: [{ type: 'file', data, mediaType: 'application/pdf' }] });

  test('a PDF is counted by its pages, and its block holds none of its bytes', async () => {
    const { send, stored } = await start();
    await send([file(Buffer.from(`%PDF-1.4 <</Type /Pages>> ${'<</Type /Page>> '.repeat(3)}`))]);
    const [{ content }] = await stored('s');
    expect(content).toEqual([{ type: 'text', text: expect.any(String), file: { bytes: 75, pages: 3, tokens: 2400 } }]);
  });

  test.each([
    ['?sv=1&se=2&sig=a', '?sv=1&se=3&sig=b', 1],
    ['?Expires=1&Signature=a&Key-Pair-Id=k', '?Expires=2&Signature=b&Key-Pair-Id=k', 1],
    ['?id=1&token=a', '?id=2&token=a', 2],
    ['?se=1', '?se=2', 2],
  ])('links with %s and %s are %i files', async (one, other, count) => {
    const { send, stored } = await start();
    for (const query of [one, other]) await send([file(new URL(`https://files.example/a.pdf${query}`))]);
    expect((await stored('s')).filter(({ role }) => role === 'user')).toHaveLength(count);
  });
});

test('no cut parts a tool that the provider runs from its result', () => {
  const step = fc.record({ opens: fc.boolean(), closes: fc.boolean() });
  const check = (steps) => {
    const running = [];
    const messages = steps.map(({ opens, closes }, id) => {
      const content = [];
      if (opens && running.push(`${id}`)) content.push({ type: 'providerTool', id: `${id}`, name: 't', arguments: {} });
      if (closes && running[0]) content.push({ type: 'providerTool', id: running.shift(), name: 't', result: '' });
      return { role: 'assistant', content, stopReason: 'stop' };
    });
    for (const cut of safeBoundaries(messages)) {
      const before = messages.slice(0, cut).flatMap(providerTools);
      expect(before.filter((tool) => tool.arguments).length * 2).toBe(before.length);
    }
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 12 }), check), { seed: 25 });
});

test.each([
  [403, 'You do not have permission to access the File a1 or it may not exist.'],
  [404, 'File not found: file_a1'],
  [400, 'A maximum of 100 PDF pages may be provided.'],
  [400, 'Request contains an invalid argument.'],
])('an old file that is rejected with %i "%s" is left out, once', async (status, message) => {
  let isRejecting = false;
  const hasFile = ({ body }) => JSON.stringify(body).includes('JVBER');
  const answer = (request) => (isRejecting && hasFile(request) ? { status, body: { error: { message } } } : 'ok');
  const { model, turns } = await provider({ answer });
  const wrapped = withThreadkeep(model, (await open()).keep.session('s'), { history: 'new' });
  const content = [...user('Read it').content, { type: 'file', data: 'JVBERg==', mediaType: 'application/pdf' }];
  await generateText({ model: wrapped, messages: [{ role: 'user', content }] });
  isRejecting = true;
  for (const prompt of ['two', 'three']) await generateText({ model: wrapped, prompt, maxRetries: 0 });
  expect(turns().map(hasFile)).toEqual([true, true, false, false]);
  expect(turns().at(-1).messages[0].text).toMatch(/^Read it[^]*file left out/);
});

test('files that arrive together with a history share what the usage shows of them', async () => {
  const { model } = await provider({ answer: () => ({ text: 'ok', usage: { input: 9000 } }) });
  const { keep, entries } = await open();
  const pdf = (data) => ({ role: 'user', content: [{ type: 'file', data, mediaType: 'application/pdf' }] });
  const messages = [pdf('JVBERg=='), assistant('ok'), pdf('JVBERw=='), assistant('ok'), pdf('JVBESA==')];
  await generateText({ model: withThreadkeep(model, keep.session('s')), messages });
  await keep.kernel.idle();
  const sizes = Object.values((await entries('s')).at(-1).data);
  expect(sizes.map((tokens) => Math.round(tokens / 1000))).toEqual([3, 3, 3]);
});

test.each(['full', 'new'])('a PDF of 30,000 tokens in each turn never overflows 200,000 (%s)', async (history) => {
  const sizes = [];
  function answer({ body, promptTokens }) {
    const input = promptTokens + 30_000 * (JSON.stringify(body).split('JVBERi0x').length - 1);
    sizes.push(input);
    return input > 200_000 ? { status: 400, body: 'prompt is too long' } : { text: 'ok', usage: { input } };
  }
  const { model } = await provider({ answer });
  const { keep } = await open({ plugins: [memoryStorage()] });
  const wrapped = withThreadkeep(model, keep.session('s'), { contextWindow: 200_000, history });
  const all = [];
  for (let turn = 0; turn < 14; turn++) {
    const data = Buffer.from(`%PDF-1.4 ${turn}`.padEnd(9000));
    all.push({ role: 'user', content: [{ type: 'file', data, mediaType: 'application/pdf' }] });
    await generateText({ model: wrapped, messages: history === 'new' ? all.slice(-1) : all, maxRetries: 0 });
    all.push(assistant('ok'));
    await keep.kernel.idle();
  }
  expect([sizes.length, Math.max(...sizes) <= 200_000]).toEqual([14, true]);
});

test('a summary that starts while a request is being made is still the model’s', async () => {
  const { model, server } = await provider({ contextWindow: 128_000 });
  const { keep } = await open();
  const wrapped = withThreadkeep(model, keep.session('s'));
  const messages = [];
  for (let turn = 0; turn < 5; turn++) {
    messages.push(user(words(30_000, `Question ${turn}`)));
    messages.push(...(await generateText({ model: wrapped, messages })).response.messages);
    await keep.kernel.idle();
  }
  const { branch } = await keep.kernel.read(keep.session('s').key);
  expect(branch.findLast(({ type }) => type === 'compaction').details.provider).toBe('safeguard');
  expect(server.rejections).toEqual([]);
});

test('Claude is not asked to think in a round whose thinking had to go', async () => {
  const asked = [];
  const stale = { statusCode: 400, responseBody: 'messages.1.content.0: Invalid `signature` in `thinking` block' };
  async function doGenerate({ prompt, providerOptions }) {
    asked.push(providerOptions.anthropic.thinking?.type);
    if (JSON.stringify(prompt).includes('reasoning')) throw Object.assign(new Error('Bad request'), stale);
    return { content: OK };
  }
  const given = {
    specificationVersion: 'v3',
    provider: 'anthropic.messages',
    modelId: 'claude-sonnet-4-5',
    doGenerate,
  };
  const step = { role: 'assistant', content: [{ type: 'reasoning', text: 'Hm.' }, call('a')] };
  await withThreadkeep(given, (await open()).keep.session('s')).doGenerate({
    prompt: [user('one'), step, result('a')],
    providerOptions: { anthropic: { thinking: { type: 'adaptive' } } },
  });
  expect(asked).toEqual(['adaptive', undefined]);
});
