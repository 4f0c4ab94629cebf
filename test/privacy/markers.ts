import { randomUUID } from 'node:crypto';
import { ThreadkeepError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { expect } from 'vitest';
import { compactionConfig, until, words } from '../support/kernel.js';
import { never, servePipeline } from '../support/pipeline.js';
import { isFlushRequest } from '../support/summaries.js';

export const markersIn = (text) => [...new Set(text.match(/MARK\d+X/g))];

const NOTE = 'memory/2027-01-05.md';
const write = (path, content) => ({ toolCalls: [{ name: 'write', arguments: { path, content } }] });

/** A model that does what the last word but one says, with the last word. */
export function obey(request) {
  const last = request.messages.at(-1);
  if (last.role === 'toolResult') return isFlushRequest(request) ? 'NO_REPLY' : 'done';
  if (isFlushRequest(request)) {
    const asked = [
      ...request.messages
        .map(textOf)
        .join('\n')
        .matchAll(/remember (\w+)/g),
    ].at(-1);
    return asked ? write(NOTE, `- ${asked[1]}`) : 'NO_REPLY';
  }
  const [verb, word] = textOf(last).split(/\s+/).slice(-2);
  if (verb === 'hang') return never();
  if (verb === 'fail') throw new Error(`refused ${word}`);
  if (verb === 'write') return write(`memory/${word}.txt`, word);
  if (verb === 'remind')
    return { toolCalls: [{ name: 'reminder', arguments: { action: 'set', when: '9d', text: word } }] };
  return verb === 'say' ? word : 'ok';
}

/** The default plugins, serving, with that model. Replies to senders in `down` wait. */
export async function serveAll({ config, ...options } = {}) {
  const settings = {
    ...compactionConfig({ provider: 'extractive', keepRecentTokens: 50 }),
    commands: { ownerAllowFrom: ['sms:owner'] },
    gateway: { port: 0 },
    ...config,
  };
  const app = await servePipeline({ script: obey, without: [], config: settings, ...options });
  const down = new Set();
  app.line.before = ({ to }) => {
    if (down.has(to.senderId)) throw new ThreadkeepError('DOWN', 'The line is down.', { retryable: true });
  };
  return { ...app, down };
}

/** Someone who writes to the app. Each text that they store holds `tag`. */
export async function person(app, senderId) {
  const { key } = await app.kernel.route({ text: '', from: { channel: 'sms', senderId } });
  let count = 0;
  const accept = (text, rest) => app.accept(text, { id: `${senderId}-${++count}`, senderId, ...rest });
  const say = async (text, rest) => (await accept(text, rest)).result;
  return { app, key, senderId, tag: `zq${senderId}`, accept, say };
}

const inInbox = ({ app, key }, state, marker) =>
  until(async () => {
    const { items } = await app.call('inbox.list', { key });
    expect(items).toContainEqual(expect.objectContaining({ state, text: expect.stringContaining(marker) }));
  });

/** Every way in which a session's text gets stored. A plugin that stores text adds its own here. They run in order. */
export const PLANTERS = {
  message: ({ say }, marker) => say(`I am ${marker}`),
  reply: ({ say }, marker) => say(`say ${marker}`),
  file: ({ say }, marker) => say(`write ${marker}`),
  label: ({ app, key }, marker) => app.call('sessions.patch', { key, label: marker }),
  async note({ app, key, say }, marker) {
    await say(`remember ${marker}`);
    await say('/new');
    const route = await app.kernel.resolve(key);
    await until(async () => expect(await app.kernel.use('workspace').readNote(route, '2027-01-05')).toContain(marker));
  },
  async summary({ app, key, say }, marker) {
    for (const text of [words(2000, marker), words(200, 'more'), '/compact']) await say(text);
    expect((await app.call('sessions.compaction.list', { key })).checkpoints).toHaveLength(1);
  },
  async index({ app, key, say }, marker) {
    await say(`find ${marker}`);
    expect((await app.call('sessions.search', { key, query: marker })).hits).not.toEqual([]);
    await app.call('sessions.timeline', { key });
  },
  thread: ({ say, senderId }, marker) => say(`aside ${marker}`, { from: { channel: 'sms', senderId, threadId: '7' } }),
  async cron({ app, key }, marker) {
    const records = app.kernel.use('records');
    const message = { id: `cron:job:${randomUUID()}`, system: 'cron', sessionKey: key, text: `say ${marker}` };
    await (await app.kernel.use('inbox').accept(message)).result;
    expect(JSON.stringify(await records.readLog('cron/runs/job'))).toContain(marker);
  },
  async reminder({ app, say }, marker) {
    await say(`remind ${marker}`);
    expect(JSON.stringify(await app.call('cron.list'))).toContain(marker);
  },
  async announced({ app, key, senderId }, marker) {
    const replyTo = { channel: 'sms', senderId: `friend-of-${senderId}` };
    await app.kernel.handle({ system: 'cron', sessionKey: key, text: `say ${marker}`, replyTo });
    const records = app.kernel.use('records');
    await until(async () => {
      const logs = (await records.names()).logs.filter((name) => name.startsWith('announced/'));
      expect(JSON.stringify(await Promise.all(logs.map((name) => records.readLog(name))))).toContain(marker);
    });
  },
  async dead(who, marker) {
    await who.say(`fail ${marker}`);
    await inInbox(who, 'dead', marker);
  },
  async unrouted({ app, senderId, say }, marker) {
    await say(`lost ${marker}`, { agentId: '???' });
    const errors = () => app.line.received.filter(({ kind, to }) => kind === 'error' && to.senderId === senderId);
    await until(() => expect(errors()).toHaveLength(2));
  },
  async unsent(who, marker) {
    who.app.down.add(who.senderId);
    await who.say(`say ${marker}`);
    await inInbox(who, 'undelivered', marker);
  },
  async running({ app, accept }, marker) {
    await accept(`hang ${marker}`);
    await until(() => expect(app.requests.some(({ messages }) => textOf(messages.at(-1)).includes(marker))).toBe(true));
  },
  waiting: ({ accept }, marker) => accept(`later ${marker}`),
};

/** Runs all the planters, and returns their markers. */
export async function plant(who) {
  for (const [name, planter] of Object.entries(PLANTERS)) await planter(who, who.tag + name);
  await who.app.call('sessions.index', {});
  return Object.keys(PLANTERS).map((name) => who.tag + name);
}
