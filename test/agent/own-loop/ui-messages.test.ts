import { saveUiMessages, uiMessages, withThreadkeep } from '@threadkeep/library/ai-sdk';
import { z } from '@threadkeep/sdk';
import { convertToModelMessages, stepCountIs, streamText, tool, validateUIMessages } from 'ai';
import { describe, expect, test } from 'vitest';
import { calling } from '../../context/working-set/support.js';
import { contentsOf } from '../../support/files.js';
import { filesWith, redactor, SECRET } from '../../support/guards.js';
import { gate, words } from '../../support/kernel.js';
import { open, provider } from './support.js';

const PIXEL =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
const PDF = `data:application/pdf;base64,${btoa('%PDF-1.4')}`;
const tools = {
  fare: tool({ inputSchema: z.object({ to: z.string() }), execute: ({ to }) => ({ to, euros: 12.5, stops: [1, 2] }) }),
  broken: tool({ inputSchema: z.object({}), execute: () => Promise.reject(new Error('It broke.')) }),
};
const asking = (id, text, ...more) => ({ id, role: 'user', parts: [{ type: 'text', text }, ...more] });
const plain = (value) => JSON.parse(JSON.stringify(value));

/** A chat as a `useChat` server runs it. `send` resolves with the messages that the page then has. */
async function chat(replies = [], { plugins, ...options } = {}) {
  const [app, double] = [await open({ plugins }), await provider({ answer: () => replies.shift() ?? 'ok' })];
  const session = app.keep.session('s');
  const model = withThreadkeep(double.model, session, { contextWindow: 16_000, ...options });
  let answers = 0;
  async function send(messages, { steps = 5, saves = true } = {}) {
    let shown;
    const prompt = await convertToModelMessages(messages);
    const stream = streamText({
      model,
      tools,
      messages: prompt,
      stopWhen: stepCountIs(steps),
      onError() {},
    }).toUIMessageStream({
      originalMessages: messages,
      generateMessageId: () => `answer-${++answers}`,
      messageMetadata: () => ({ servedBy: 'eu-1' }),
      onError: ({ message }) => message,
      onFinish: (ended) => ((shown = plain(ended.messages)), saves && saveUiMessages(session, ended.messages)),
    });
    await stream.pipeTo(new WritableStream());
    await app.keep.kernel.idle();
    return shown;
  }
  return { ...app, ...double, session, send };
}

const WITH_TOOLS = () => [
  { ...calling('fare', { to: 'Faro' }), thinking: 'Look it up.' },
  calling('broken', {}),
  'It is 12.50.',
];
const FILES = [
  { type: 'file', mediaType: 'image/png', url: PIXEL },
  { type: 'file', mediaType: 'application/pdf', filename: 'a.pdf', url: PDF },
];

describe('with nothing handed over', () => {
  test('a chat comes back with its files, reasoning and typed results, and goes on as the same conversation', async () => {
    const { session, send, stored } = await chat(WITH_TOOLS());
    const shown = await send([asking('u1', 'To Faro?', ...FILES)], { saves: false });
    const loaded = await uiMessages(session);
    const withoutIds = (messages) =>
      messages.map(({ role, parts }) => ({ role, parts: parts.map((part) => ({ ...part, id: undefined })) }));
    expect(withoutIds(await validateUIMessages({ messages: loaded, tools }))).toEqual(withoutIds(shown));
    expect(loaded[1].parts).toContainEqual(
      expect.objectContaining({ output: { to: 'Faro', euros: 12.5, stops: [1, 2] } }),
    );

    const before = (await stored('s')).length;
    await send([...loaded, asking('u2', 'Thanks')], { saves: false });
    expect((await stored('s')).length).toBe(before + 2);
    expect((await uiMessages(session)).slice(0, 2)).toEqual(loaded);
  });

  test('it is whole after compactions, and empty before the first message', async () => {
    const { session, send } = await chat();
    let messages = await uiMessages(session);
    expect(messages).toEqual([]);
    const said = Array.from({ length: 8 }, (_, turn) => words(2500, `turn-${turn}`));
    for (const text of said) messages = await send([...messages, asking(text.slice(0, 6), text)], { saves: false });
    expect((await session.status()).compactions).toBeGreaterThan(0);
    expect((await uiMessages(session)).map(({ parts }) => parts.at(-1).text)).toEqual(
      said.flatMap((text) => [text, 'ok']),
    );
  });
});

describe('with the messages handed over', () => {
  test('ids, metadata and data parts come back, no model sees them, and nothing is stored twice', async () => {
    const { session, send, server, entries } = await chat(WITH_TOOLS());
    const first = {
      ...asking('u1', 'To Faro?', { type: 'data-seat', data: 'mkseat' }, ...FILES),
      metadata: { from: 'phone' },
    };
    const shown = await send([...(await send([first])), asking('u2', 'Thanks')]);
    expect(await uiMessages(session)).toEqual(shown);
    expect(JSON.stringify(server.requests)).not.toMatch(/mkseat|phone|eu-1/);
    const added = JSON.stringify((await entries('s')).filter(({ type }) => type === 'custom'));
    expect([added.match(/mkseat/g).length, /Faro|base64|12\.5/.test(added)]).toEqual([1, false]);
  });

  test('a regenerated answer and an edited message take the place of the old ones', async () => {
    const { session, send } = await chat(['One.', 'Two.', 'Two again.', 'Three.']);
    const [u1, a1, u2] = await send([...(await send([asking('u1', 'First')])), asking('u2', 'Second')]);
    for (const last of [u2, asking('u3', 'Third')]) {
      const shown = await send([u1, a1, last]);
      expect(await uiMessages(session)).toEqual(shown);
    }
  });

  test('the results of a last step’s tools are kept, which the model was never sent', async () => {
    const { session, send } = await chat(WITH_TOOLS());
    const shown = await send([asking('u1', 'To Faro?')], { steps: 1 });
    expect([await uiMessages(session), shown[1].parts.at(-1).state]).toEqual([shown, 'output-available']);
  });

  test('an answer that broke off is kept as the page had it, and once', async () => {
    const { session, send } = await chat([{ status: 401, body: { error: { message: 'No.' } } }]);
    await send([asking('u1', 'First')], { saves: false });
    const stopped = [asking('u1', 'First'), { id: 'a1', role: 'assistant', parts: [{ type: 'text', text: 'Half' }] }];
    await saveUiMessages(session, stopped);
    expect(await uiMessages(session)).toEqual(stopped);
    const next = await send([...stopped, asking('u2', 'Go on')]);
    expect(await uiMessages(session)).toEqual(next);
  });

  test('an app that sends only the new message hands over only that turn', async () => {
    const { session, send } = await chat([], { history: 'new' });
    const shown = [...(await send([asking('u1', 'First')])), ...(await send([asking('u2', 'Second')]))];
    expect(await uiMessages(session)).toEqual(shown);
  });

  test('a plugin redacts them like all else', async () => {
    const { session, send, stateDir } = await chat([], { plugins: [redactor] });
    await send([{ ...asking('u1', SECRET, { type: 'data-card', data: SECRET }), metadata: { userId: SECRET } }]);
    expect(filesWith(stateDir, SECRET)).toEqual([]);
    const redacted = asking('u1', '[removed]', { type: 'data-card', data: '[removed]' });
    expect((await uiMessages(session))[0]).toEqual({ ...redacted, metadata: { userId: '[removed]' } });
  });

  test('and a tool’s own output, whatever its fields are called', async () => {
    const { session, send, stateDir } = await chat(WITH_TOOLS(), { plugins: [redactor] });
    const shown = await send([asking('u1', 'To Faro?')], { saves: false });
    shown[1].parts.find(({ output }) => output).output = { to: SECRET, customerId: SECRET };
    await saveUiMessages(session, shown);
    expect([filesWith(stateDir, SECRET), filesWith(stateDir, 'customerId').length]).toEqual([[], 1]);
  });

  test('nothing is stored for a chat that has been erased meanwhile', async () => {
    const { keep, session, send, stateDir } = await chat();
    const shown = await send([asking('u1', 'mksecret')]);
    await session.erase();
    await saveUiMessages(session, shown);
    await keep.close();
    expect(JSON.stringify(contentsOf(stateDir))).not.toContain('mksecret');
  });

  test('nor in the chat that has since begun under its name', async () => {
    const { session, send, stateDir } = await chat(['mkanswer', 'Hello.']);
    const old = await send([asking('u1', 'mksecret')], { saves: false });
    await session.erase();
    const fresh = await send([asking('u2', 'Fresh')]);
    await saveUiMessages(session, old);
    expect([await uiMessages(session), filesWith(stateDir, 'mksecret'), filesWith(stateDir, 'mkanswer')]).toEqual([
      fresh,
      [],
      [],
    ]);
  });

  const stopped = (text) => ({ id: 'late', role: 'assistant', parts: [{ type: 'text', text, state: 'streaming' }] });

  test.each([
    ['another message', asking('u3', 'From A'), 'Half'],
    ['a part of the same words', asking('u3', 'From'), 'Half'],
    ['the same message', asking('u2', 'From B'), 'The whole'],
  ])('a tab that saves late, after %s, does not replace the turn that went on', async (_, question, half) => {
    const { session, send } = await chat(['One.', 'The whole answer.']);
    const start = await send([asking('u1', 'First')]);
    const shown = await send([...start, asking('u2', 'From B')]);
    await saveUiMessages(session, [...start, question, stopped(half)]);
    expect(await uiMessages(session)).toEqual(shown);
  });

  test('turns that overlap both keep their answers', async () => {
    const [arrived, slow] = [gate(), gate()];
    async function* chunks() {
      arrived.open();
      await slow.opened;
      yield 'For A.';
    }
    const { session, send } = await chat([{ chunks: chunks() }, 'For B.'], { history: 'new' });
    const fromA = send([asking('u1', 'From A')]);
    await arrived.opened;
    const [askedB, forB] = await send([asking('u2', 'From B')]);
    slow.open();
    const [askedA, forA] = await fromA;
    expect(await uiMessages(session)).toEqual([askedA, askedB, forB, forA]);
  });

  test.each([0, 1])('a message that the app adds for the model costs the others nothing (at %i)', async (at) => {
    const { session, send } = await chat(['One.']);
    const shown = await send([asking('u1', 'First')].toSpliced(at, 0, asking('x', 'Context')), { saves: false });
    const own = shown.filter(({ id }) => id !== 'x');
    await saveUiMessages(session, own);
    expect((await uiMessages(session)).filter(({ parts }) => parts[0].text !== 'Context')).toEqual(own);
  });

  test('a message that is stored twice comes back under two ids', async () => {
    const { session, send } = await chat(['One.', 'Two.'], { history: 'new' });
    for (let times = 0; times < 2; times++) await send([asking('u1', 'First')]);
    expect(new Set((await uiMessages(session)).map(({ id }) => id)).size).toBe(4);
  });
});
