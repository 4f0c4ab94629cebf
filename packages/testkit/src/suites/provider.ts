import assert from 'node:assert/strict';
import type { Config } from '@threadkeep/kernel';
import {
  adaptPlugin,
  type CompactionProvider,
  type Message,
  type Plugin,
  type PortablePlugin,
  type SummarizeParams,
} from '@threadkeep/sdk';
import { assistantMessage, textOf } from '@threadkeep/transcript';
import { withDeadline } from '@threadkeep/util';
import { memoryStorage } from '../memory-storage.js';
import { scriptedModel } from '../scripted-model.js';
import { type Test, withHarness } from './harness.js';

const MODEL = { provider: 'scripted', id: 'model', api: 'scripted', contextWindow: 200_000 };
const TIMEOUT_MS = 30_000;
const SECTIONS = ['Decisions', 'Open TODOs', 'Constraints/Rules', 'Pending user asks', 'Exact identifiers'];

const user = (content: string): Message => ({ role: 'user', content, timestamp: 0 });
const countTokens = (text: string): number => Math.ceil(text.length / 4);

function deepFreeze<Value>(value: Value): Value {
  if (typeof value === 'object' && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

const toolRound: Message[] = [
  assistantMessage(MODEL, {
    content: [
      { type: 'thinking', thinking: 'Look first.' },
      { type: 'toolCall', id: 'c1', name: 'read', arguments: { path: 'notes/trip.md' } },
    ],
    stopReason: 'toolUse',
    timestamp: 0,
  }),
  {
    role: 'toolResult',
    toolCallId: 'c1',
    toolName: 'read',
    content: [{ type: 'text', text: 'Train IC-2291 leaves at 08:14.' }],
    isError: false,
    timestamp: 0,
  },
];
const everyKind: Message[] = [
  {
    role: 'user',
    content: [
      { type: 'text', text: 'Đặt vé tàu. 기차표. 火车票 🚆' },
      { type: 'image', mimeType: 'image/png', data: 'AAAA' },
    ],
    timestamp: 0,
  },
  ...toolRound,
  assistantMessage(MODEL, { content: [], stopReason: 'aborted', timestamp: 0 }),
  { role: 'custom', customType: 'note', content: 'A notice.', display: false, timestamp: 0 },
  { role: 'bashExecution', command: 'ls', output: 'a b', timestamp: 0 },
  { role: 'branchSummary', summary: 'Tried the bus.', fromId: 'x', timestamp: 0 },
];

/** A model that repeats the start of what it was given, under the usual headings. */
const echo = (): Plugin =>
  scriptedModel(({ messages }) =>
    SECTIONS.map(
      (heading) => `## ${heading}\n- ${messages.map(textOf).join(' ').replace(/\s+/g, ' ').slice(0, 300)}`,
    ).join('\n'),
  );

/**
 * Checks every compaction provider that a plugin registers. The model that providers are given is a scripted one.
 * @example
 * import { test } from 'node:test';
 * providerSuite(test, yourPlugin);
 */
export function providerSuite(test: Test, plugin: Plugin | PortablePlugin, config?: Config): void {
  type Summarize = (params: Partial<SummarizeParams>) => Promise<string>;
  const check = (name: string, run: (summarize: Summarize) => Promise<unknown>): unknown =>
    test(`the provider ${name}`, () =>
      withHarness(async ({ start }) => {
        const kernel = await start({ plugins: [memoryStorage(), echo(), adaptPlugin(plugin)], config });
        const providers = [...kernel.registered('compactionProviders').values()];
        assert.ok(providers.length > 0, 'The plugin registers no compaction provider.');
        const calling =
          (provider: CompactionProvider): Summarize =>
          async (params) => {
            const base = {
              messages: [user('Book the 08:14 train.')],
              sessionKey: 'agent:main:main',
              tokenBudget: 1000,
              countTokens,
              model: MODEL,
              models: kernel.use('models'),
            };
            const summary = await withDeadline({ ms: TIMEOUT_MS, what: provider.id }, (signal) =>
              provider.summarize({ ...base, signal, ...deepFreeze(params) }),
            );
            assert.match(summary, /[\p{L}\p{N}]/u, 'A summary must be a string with words in it.');
            return summary;
          };
        for (const provider of providers) await run(calling(provider));
      }));

  check('takes every kind of message, and changes none', (summarize) => summarize({ messages: everyKind }));
  check('has something to say of a stretch without the user', (summarize) => summarize({ messages: toolRound }));
  check('carries the previous summary forward', async (summarize) =>
    assert.match(await summarize({ previousSummary: 'The locker code is 4471.' }), /4471/),
  );
  check('keeps to its budget, also over many compactions', async (summarize) => {
    let previousSummary: string | undefined;
    for (let round = 0; round < 5; round++) {
      previousSummary = await summarize({
        previousSummary,
        messages: Array.from({ length: 200 }, (_, index) =>
          user(`Please check order ${round}-${index}, and then tell me its total.`),
        ),
      });
      assert.ok(
        countTokens(previousSummary) <= 1000,
        `The summary has ${countTokens(previousSummary)} of 1000 tokens.`,
      );
    }
  });
  check('carries nothing from one session into another', async (summarize) => {
    await summarize({ messages: [user('The door code is 90817.')], sessionKey: 'agent:main:sms:direct:ada' });
    assert.doesNotMatch(await summarize({}), /90817/);
  });
}
