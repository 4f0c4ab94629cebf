import assert from 'node:assert/strict';
import type { Config } from '@threadkeep/kernel';
import {
  adaptPlugin,
  type CompactionParams,
  type CompactionProvider,
  type Message,
  type Models,
  type Plugin,
  type PortablePlugin,
} from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/storage-memory';
import { askAbout, pinnedSection } from '@threadkeep/summarize';
import { assistantMessage, renderMessage, textOf } from '@threadkeep/transcript';
import { withDeadline } from '@threadkeep/util';
import { scriptedModel } from '../scripted-model.js';
import { addCheck, type Test } from './harness.js';

const MODEL = { provider: 'scripted', id: 'model', api: 'scripted', contextWindow: 200_000 };
const BUDGET = 1000;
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

/** A model that repeats the start of the history that it was given, under the usual headings. */
const echo = (): Plugin =>
  scriptedModel(({ messages }) => {
    const prompt = messages.map(textOf).join(' ');
    const history = prompt.replace(/<\/history>[^]*/, '').replace(/\s+/g, ' ');
    return SECTIONS.map((heading) => `## ${heading}\n- ${history.slice(0, 300)}`).join('\n');
  });

/** What one compaction hands to the next. */
type Outcome = Pick<CompactionParams, 'previousSummary' | 'pinned' | 'state'>;
type Compact = (given: Partial<CompactionParams>) => Promise<Outcome>;

function paramsWith(given: Partial<CompactionParams>, models: Models, signal: AbortSignal): CompactionParams {
  const countMessage = (message: Message): number => countTokens(renderMessage(message));
  const params: CompactionParams = {
    messages: [user('Book the 08:14 train.')],
    kept: [user('Thank you.')],
    pinned: [],
    reason: 'threshold',
    sessionKey: 'agent:main:main',
    tokenBudget: BUDGET,
    keptBudget: BUDGET * 2,
    countTokens,
    idOf: (message) => `m${[...params.messages, ...params.kept].indexOf(message)}`,
    countMessage,
    countMaskable: (message) => (message.role === 'toolResult' ? countMessage(message) : 0),
    model: MODEL,
    models,
    signal,
    ask: (question, { maxTokens = BUDGET } = {}) => askAbout(params, question, maxTokens),
    ...deepFreeze(given),
    state: structuredClone(given.state),
  };
  return params;
}

/** A summary that is left to the built-in provider counts as the previous one, since that carries it forward. */
function compactWith(provider: CompactionProvider, models: Models, given: Partial<CompactionParams>): Promise<Outcome> {
  return withDeadline({ ms: TIMEOUT_MS, what: provider.id }, async (signal) => {
    const params = paramsWith(given, models, signal);
    const answer = await provider.summarize(params);
    const decision = typeof answer === 'object' && answer ? answer : { summary: answer };
    const { summary, keepFrom = [], pin = [], unpin = [], mask = [], state = params.state } = decision;
    if (summary !== undefined || decision !== answer)
      assert.match(summary ?? '', /[\p{L}\p{N}]/u, 'A summary must be a string with words in it.');
    const known = new Set([...params.messages, ...params.kept, ...params.pinned]);
    const named = [keepFrom, pin, unpin, mask].flat();
    assert.ok(
      named.every((message) => known.has(message)),
      'A decision must name the message objects that were given.',
    );
    const [restored] = JSON.parse(JSON.stringify([state])) as unknown[];
    assert.deepEqual(restored, state ?? null, 'The state must be plain JSON.');
    const pinned = [...new Set([...params.pinned.filter((message) => !unpin.includes(message)), ...pin])];
    return { previousSummary: summary ?? params.previousSummary, pinned, state: restored ?? undefined };
  });
}

/**
 * Checks every compaction provider that a plugin registers. The model that providers are given is a scripted one.
 * @example
 * import { test } from 'node:test';
 * providerSuite(test, yourPlugin);
 */
export function providerSuite(test: Test, plugin: Plugin | PortablePlugin, config?: Config): void {
  const check = (name: string, run: (compact: Compact) => Promise<unknown>): unknown =>
    addCheck(test, `the provider ${name}`, async ({ start }) => {
      const kernel = await start({ plugins: [memoryStorage(), echo(), adaptPlugin(plugin)], config });
      const providers = [...kernel.registered('compactionProviders').values()];
      assert.ok(providers.length > 0, 'The plugin registers no compaction provider.');
      for (const provider of providers) await run((given) => compactWith(provider, kernel.use('models'), given));
    });

  check('takes every kind of message, and changes none', (compact) => compact({ messages: everyKind }));
  check('has something to say of a stretch without the user', (compact) => compact({ messages: toolRound }));
  check('carries the previous summary forward', async (compact) =>
    assert.match((await compact({ previousSummary: 'The locker code is 4471.' })).previousSummary ?? '', /4471/),
  );
  check('keeps to its budget, also over many compactions', async (compact) => {
    let outcome: Outcome | undefined;
    for (let round = 0; round < 5; round++) {
      outcome = await compact({
        ...outcome,
        messages: Array.from({ length: 200 }, (_, index) =>
          user(`Please check order ${round}-${index}, and then tell me its total.`),
        ),
      });
      const pins = countTokens(pinnedSection(outcome.pinned));
      const tokens = countTokens(outcome.previousSummary ?? '');
      assert.ok(tokens <= BUDGET, `The summary has ${tokens} of ${BUDGET} tokens.`);
      assert.ok(pins <= BUDGET / 2, `The pins have ${pins} of ${BUDGET / 2} tokens.`);
    }
  });
  check('carries nothing from one session into another', async (compact) => {
    await compact({ messages: [user('The door code is 90817.')], sessionKey: 'agent:main:sms:direct:ada' });
    assert.doesNotMatch(JSON.stringify(await compact({})), /90817/);
  });
}
