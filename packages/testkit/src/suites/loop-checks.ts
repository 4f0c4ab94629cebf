// The conversations of the loop suite. Each is long enough to be compacted, and has marks by which its parts are found.
import assert from 'node:assert/strict';
import { callMethod } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import type { ModelServerOptions, WireApi, WireReply, WireRequest } from '../servers/models/types.js';
import type { LoopFeature, LoopMessage } from './loop-driver.js';
import type { Conversation } from './loop.js';

export const WINDOW = 16_000;
/** This many turns of `long` fill the window once, and are compacted two or three times. */
const TURNS = 8;
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=';

/** One conversation, and what must hold after it. */
export interface LoopCheck {
  needs?: LoopFeature;
  /** It is played on the first of the driver's APIs that is among these. */
  apis?: readonly WireApi[];
  server?: Partial<ModelServerOptions>;
  compaction?: object;
  /** Masks make the room, which is no compaction. The last request must show one. */
  isMasked?: boolean;
  /** The window that Threadkeep is told of, if it is not the true one. */
  toldWindow?: number;
  /** How many requests the server may reject by its own rules. */
  rejections?: number;
  run(this: void, talk: Conversation): Promise<void>;
}

const mark = (name: string | number): string => `mk${name}x`;
export const marksIn = (value: unknown): string[] => [...new Set(JSON.stringify(value).match(/mk[a-z]*\d+x/g))];
const long = (name: string | number, tokens = 2000): string => mark(name) + ' word'.repeat(tokens);
const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
const timesIn = (value: unknown, text: string): number => JSON.stringify(value).split(text).length - 1;
const refusal = (message: string): WireReply => ({ status: 400, body: { error: { message } } });
const isStep = ({ messages }: WireRequest): boolean => messages.at(-1)?.role === 'tool';

/** Answers with the mark of the last message that a person wrote. */
export function echo({ messages }: WireRequest): string {
  return `Re ${marksIn(messages.findLast(({ role, text }) => role === 'user' && marksIn(text)[0])?.text ?? '').at(-1)}`;
}

/** Plays turns with these marks, and demands the right answer to each. */
async function chat(
  talk: Conversation,
  names: number[],
  message: (name: number) => Partial<LoopMessage> = () => ({}),
): Promise<void> {
  for (const name of names) assert.equal(await talk.say({ text: long(name), ...message(name) }), `Re ${mark(name)}`);
}

/** The last request tells of all these turns and no others, and the history shows each once. */
async function assertWhole(talk: Conversation, names: number[]): Promise<void> {
  const sent = marksIn(talk.calls.at(-1)?.body).filter((each) => /^mk\d/.test(each));
  assert.deepEqual(sent.toSorted(), names.map(mark).toSorted(), 'The model is not told of the right turns.');
  assert.deepEqual(
    (await talk.shown()).flatMap(marksIn),
    names.map(mark),
    'The history does not show the right turns.',
  );
}

async function assertStoredOnce(talk: Conversation): Promise<void> {
  const marks = (await talk.stored()).filter(({ role }) => role === 'user').flatMap((each) => marksIn(textOf(each)));
  assert.deepEqual(marks, [...new Set(marks)], 'A message is stored twice.');
}

export const LOOP_CHECKS: Record<string, LoopCheck> = {
  'goes on with tools through compactions and a restart, and stores each message once': {
    async run(talk) {
      talk.answer = (request) =>
        isStep(request) ? echo(request) : { toolCalls: [{ name: 'look' }, { name: 'look' }] };
      talk.tools = { look: () => long('tool1', 100) };
      await chat(talk, range(TURNS));
      await talk.restart();
      await chat(talk, [8, 9]);
      await assertWhole(talk, range(10));
      await assertStoredOnce(talk);
      assert.equal((await talk.stored()).filter(({ role }) => role === 'toolResult').length, 20);
    },
  },

  'sends back the reasoning that a provider needs with each call, also when the call is masked': {
    needs: 'reasoningContent',
    apis: ['openai-completions'],
    server: { rules: 'deepseek' },
    compaction: { provider: 'masking' },
    isMasked: true,
    async run(talk) {
      let steps = 0;
      talk.answer = () => {
        if (++steps > 16) return 'Done.';
        return {
          thinking: 'Write it.',
          toolCalls: [{ name: 'write', arguments: { text: long(`args${steps}`, 700) } }],
        };
      };
      talk.tools = { write: () => long('tool1', 700) };
      assert.equal(await talk.say({ text: 'Write the files.' }), 'Done.');
    },
  },

  'leaves out signed thinking once a compaction has made it stale': {
    apis: ['anthropic-messages'],
    rejections: 1,
    async run(talk) {
      talk.answer = (request) => ({ thinking: 'Let me see.', text: echo(request) });
      await chat(talk, range(TURNS));
      await assertWhole(talk, range(TURNS));
      assert.ok(timesIn(talk.calls[1]?.body, 'Let me see.'), 'Thinking that is still valid was left out.');
    },
  },

  'keeps a tool that the provider runs with its result, and summarises and recalls it': {
    needs: 'providerTools',
    apis: ['anthropic-messages', 'openai-responses'],
    async run(talk) {
      let steps = 0;
      // The provider's code calls the app's tool three times, and ends in a later response than it began.
      talk.answer = (request) => {
        steps = isStep(request) ? steps + 1 : 0;
        const id = `srvtoolu_${echo(request).slice(3)}`;
        const run = { id, arguments: { code: 'plan()' } };
        if (steps < 3) return { providerTools: steps === 0 ? [run] : [], toolCalls: [{ name: 'look', callerId: id }] };
        return {
          providerTools: [{ id, result: `The zebra fare is ${id.replace('srvtoolu_mk', 'mkfare')}` }],
          text: echo(request),
        };
      };
      talk.tools = { look: () => long('tool1', 100) };
      await chat(talk, range(TURNS));
      assert.ok(marksIn(talk.calls.at(-1)?.body).includes('mkfare0x'), 'No summariser read the provider’s result.');
      const { kernel, key } = talk.loop;
      const found = await callMethod(kernel.registered('methods'), 'sessions.search', { key, query: 'zebra' });
      assert.ok(timesIn(found, 'zebra fare'), 'Search does not find the provider’s result.');
    },
  },

  'goes on when the provider takes no more images': {
    needs: 'images',
    async run(talk) {
      talk.answer = (request) => {
        const images = request.messages.reduce((sum, message) => sum + message.images, 0);
        return images > 3 ? refusal(`too many images and documents: ${images} + 0 > 3`) : echo(request);
      };
      for (const name of range(12)) {
        await chat(talk, [name], () => ({ text: long(name, 1000), image: PNG }));
        assert.equal(talk.calls.at(-1)?.messages.at(-1)?.images, 1, 'The newest image was left out.');
      }
      await assertWhole(talk, range(12));
    },
  },

  'goes on when an old link has expired, and does not send it again': {
    needs: 'links',
    async run(talk) {
      let isExpired = false;
      let refused = 0;
      talk.answer = (request) => {
        if (!isExpired || !timesIn(request.body, '/old.png"')) return echo(request);
        refused++;
        return refusal('Unable to download the file. Please verify the URL and try again.');
      };
      await chat(talk, [0], () => ({ link: `${talk.server.baseUrl}/old.png` }));
      isExpired = true;
      await chat(talk, range(TURNS).slice(1));
      await assertWhole(talk, range(TURNS));
      assert.equal(refused, 1);
    },
  },

  'takes a link that is signed anew for the same file': {
    needs: 'links',
    async run(talk) {
      for (const name of range(TURNS)) {
        const link = `${talk.server.baseUrl}/a.png?id=7&X-Amz-Date=${name}&X-Amz-Signature=${name}`;
        talk.earlier = talk.earlier.map((turn, at) =>
          at > 0 ? turn : { ...turn, message: { ...turn.message, link } },
        );
        await chat(talk, [name], () => (name === 0 ? { link } : {}));
      }
      await assertStoredOnce(talk);
    },
  },

  'learns from usage what a document takes, and compacts in time': {
    needs: 'documents',
    apis: ['openai-completions'],
    async run(talk) {
      const pdf = (name: number): string => Buffer.from(`%PDF-1.4\n% ${name}`).toString('base64');
      let overflows = 0;
      talk.answer = (request) => {
        const input = request.promptTokens + 2500 * timesIn(request.body, 'JVBERi0x');
        if (input <= WINDOW) return { text: echo(request), usage: { input } };
        overflows++;
        return refusal('Your input exceeds the context window of this model.');
      };
      await chat(talk, range(14), (name) => ({ text: long(name, 20), document: pdf(name) }));
      await assertWhole(talk, range(14));
      assert.equal(overflows, 0, 'Documents overflowed the window.');
    },
  },

  'sends the newest cache marks': {
    needs: 'cacheMarks',
    async run(talk) {
      for (const name of range(12)) {
        await chat(talk, [name], () => ({ text: long(name, 1200), isCacheMarked: true }));
        const sent = talk.calls.at(-1)?.body.messages as unknown[];
        assert.ok(timesIn(sent, '"cache_control"') <= 4, 'A request has more than four marks.');
        assert.ok(timesIn(sent.at(-1), '"cache_control"'), 'The newest message has no mark.');
        // An app that sends its whole history moves its mark.
        talk.earlier = talk.earlier.map((turn) => ({ ...turn, message: { text: turn.message.text } }));
      }
    },
  },

  'follows an edit, and a fresh start': {
    needs: 'edits',
    async run(talk) {
      await chat(talk, range(TURNS));
      await talk.say({ text: long(20, 5) }, { takesBack: 1 });
      await assertWhole(talk, [...range(TURNS - 1), 20]);
      await talk.say({ text: long(21, 5) }, { takesBack: TURNS });
      await assertWhole(talk, [21]);
      await chat(talk, [22]);
      await assertWhole(talk, [21, 22]);
      await assertStoredOnce(talk);
    },
  },

  'stores both runs of a tool when a regenerated answer reuses the id of its call': {
    needs: 'edits',
    apis: ['openai-completions'],
    async run(talk) {
      let paid = 0;
      const pay = { toolCalls: [{ id: 'functions.pay:0', name: 'pay', arguments: { amount: 5 } }] };
      talk.answer = (request) => (request.messages.at(-1)?.text.includes('Pay.') ? pay : echo(request));
      talk.tools = { pay: () => `Receipt ${mark(`receipt${++paid}`)}` };
      await chat(talk, range(TURNS));
      await talk.say({ text: `${mark(8)} Pay.` });
      await talk.say({ text: `${mark(8)} Pay.` }, { takesBack: 1 });
      await chat(talk, [9], () => ({ text: mark(9) }));
      const results = (await talk.stored()).filter(({ role }) => role === 'toolResult');
      assert.deepEqual(results.map(textOf), ['Receipt mkreceipt1x', 'Receipt mkreceipt2x']);
      const told = marksIn(talk.calls.at(-1)?.body).filter((each) => each.includes('receipt'));
      assert.deepEqual(told, ['mkreceipt2x']);
    },
  },

  'answers titles, suggestions and sub-agents, which neither move the conversation nor disturb its housekeeping': {
    needs: 'sideCalls',
    server: { promptCache: { minTokens: 1 } },
    apis: ['openai-completions', 'openai-responses'],
    async run(talk) {
      talk.answer = (request) => {
        if (request.tools.length === 0 || (request.tools.includes('dig') && isStep(request))) return 'Aside.';
        return isStep(request)
          ? echo(request)
          : { toolCalls: [{ name: request.tools.includes('dig') ? 'dig' : 'ask' }] };
      };
      const subAgent = { system: 'You research one question.', tools: { dig: () => 'Found.' } };
      talk.tools = { ask: () => talk.sideCall({ ...subAgent, message: { text: `Find ${mark('side1')}` } }) };
      for (const name of range(TURNS)) {
        await talk.say({ text: long(name) }, { waits: false });
        const title = { system: 'Write a title.', message: { text: `${mark('side2')} ${name}` } };
        const suggestion = { system: 'Suggest what to ask next.', message: { text: mark('side3') } };
        assert.equal(await talk.sideCall(title), 'Aside.');
        assert.equal(await talk.sideCall({ ...suggestion, earlier: talk.earlier }), 'Aside.');
        await talk.loop.kernel.idle();
      }
      assert.deepEqual((await talk.shown()).flatMap(marksIn), range(TURNS).map(mark));
      const own = [...talk.calls.filter(({ tools }) => tools.includes('ask')), ...talk.summaries];
      assert.ok(!own.some(({ body }) => timesIn(body, 'mkside')), 'The conversation was told of a side call.');
      assert.ok(talk.summaries.length <= (await talk.compactions()) + 1, 'A summary was paid for and not used.');
      const isCached = ({ cache, promptTokens }: WireRequest): boolean => (cache?.read ?? 0) > promptTokens / 2;
      assert.ok(talk.summaries.every(isCached), 'A summary was not read from the cache.');
      const { kernel, key } = talk.loop;
      const usage = await callMethod(kernel.registered('methods'), 'sessions.costs', { key });
      assert.ok(timesIn(usage, `"calls":${talk.calls.length},`), 'Not every call was accounted.');
    },
  },

  'goes on after a message that the provider refuses': {
    async run(talk) {
      talk.answer = (request) =>
        timesIn(request.body, 'forbidden words')
          ? refusal('The prompt was flagged by our content policy.')
          : echo(request);
      await chat(talk, [0]);
      await assert.rejects(talk.say({ text: 'Some forbidden words.' }));
      await chat(talk, range(TURNS).slice(1));
    },
  },

  'cures an overflow unseen, and keeps to the window that the provider states': {
    apis: ['openai-completions', 'anthropic-messages'],
    toldWindow: 8 * WINDOW,
    // The turn, a repeat that confirms the window, and housekeeping on the nearly full prompt.
    rejections: 3,
    async run(talk) {
      await chat(talk, range(TURNS + 4));
      await assertWhole(talk, range(TURNS + 4));
      assert.ok(talk.calls.filter(({ promptTokens }) => promptTokens > WINDOW).length <= 2, 'It overflowed again.');
    },
  },
};
