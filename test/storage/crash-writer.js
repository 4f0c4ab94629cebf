// Appends, compacts, rotates, resets and cleans up until it is killed, and prints each thing that was acknowledged.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import {
  compaction,
  compactionExtractive,
  createKernel,
  lifecycle,
  maintenance,
  routing,
  runner,
  storageJsonl,
} from '@threadkeep/library';
import { callMethod, definePlugin } from '@threadkeep/sdk';
import { scriptedModel } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';

const countText = (text) => Math.ceil(text.length / 4);
const tokenizer = definePlugin({
  name: 'quick-tokenizer',
  provides: ['tokenizer'],
  setup: (api) => api.provide('tokenizer', { countText, countMessage: (message) => countText(textOf(message)) }),
});

const [{ stateDir, round, keys }] = await once(process, 'message');
const config = {
  agents: {
    defaults: {
      compaction: { provider: 'extractive', truncateAfterCompaction: round % 2 === 0, keepRecentTokens: 20 },
    },
  },
  session: { reset: { mode: 'none' }, maintenance: { pruneAfter: '1ms', resetArchiveRetention: false } },
};
const plugins = [
  storageJsonl,
  routing,
  lifecycle,
  tokenizer,
  scriptedModel(({ messages }) => `re ${textOf(messages.at(-1))}`),
  runner,
  compaction,
  compactionExtractive,
  maintenance,
];
const kernel = await createKernel({ plugins, config, stateDir, log: { level: 'silent' } });
const tell = (what, key, value) => writeSync(1, `${JSON.stringify({ what, key, value })}\n`);

async function send(sessionKey, text, options) {
  const { error, sessionId } = await kernel.handle({ text, sessionKey }, options);
  if (error) throw error;
  return sessionId;
}

async function converse(key, offset) {
  for (let step = offset; ; step++) {
    const text = `message ${round}-${step}`;
    await send(key, text, {
      onStored: () => tell('message', key, text),
      deliver: ({ kind, text: reply }) => void (kind === 'reply' && tell('message', key, reply)),
    });
    const stamp = round * 1e6 + step;
    await kernel.hold(key, (session) => session.commit({ patch: { stamp } }));
    tell('stamp', key, stamp);
    if (step % 3 === 0) {
      tell('began', key, 'compaction');
      await send(key, '/compact');
      tell('compactions', key, (await kernel.use('storage').get(key)).compactionCount);
    }
    if (step % 7 === 0) {
      tell('began', key, 'reset');
      tell('reset', key, await send(key, '/new'));
    }
  }
}

async function cleanUp() {
  for (let step = 0; ; step++) {
    await send(`hook:${round}-${step}`, 'disposable');
    tell('began', '', 'cleanup');
    const { rows } = await callMethod(kernel.registered('methods'), 'sessions.cleanup', { enforce: true }, {});
    for (const { key } of rows) tell('removed', key);
  }
}

await Promise.all([...keys.map((key, index) => converse(key, round + index)), cleanUp()]);
