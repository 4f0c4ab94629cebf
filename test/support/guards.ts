// Plugins that guard a conversation, for the tests of every way in.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { plugin } from './kernel.js';

export const SECRET = 'zqsecret4242';

export const redactor = plugin('redactor', (api) =>
  api.on('beforeStore', ({ texts }) => ({ texts: texts.map((text) => text.replace(/\bzqsecret\d+/g, '[removed]')) })),
);

export const SPENT = 'The budget is spent.';

/** Allows this many model calls. */
export function budget(calls) {
  let made = 0;
  return plugin('budget', (api) => api.on('beforeModelCall', () => (++made > calls ? { stop: SPENT } : undefined)));
}

/** The files under a folder whose bytes hold a text. */
export const filesWith = (dir, text) =>
  readdirSync(dir, { recursive: true }).filter(
    (name) =>
      statSync(join(dir, name), { throwIfNoEntry: false })?.isFile() && readFileSync(join(dir, name)).includes(text),
  );

/** Every message of a session, on any branch. */
export async function storedMessages(kernel, key) {
  const messages = [];
  for await (const entry of kernel.use('storage').scan({ key }))
    if (entry.type === 'message') messages.push(entry.message);
  return messages;
}

/** A model that calls `look` and then answers, with the secret in both. */
export const leaking = ({ messages }) =>
  messages.at(-1).role === 'tool'
    ? `It is ${SECRET}.`
    : { toolCalls: [{ name: 'look', arguments: { id: `first line\n${SECRET}`, [SECRET]: true } }] };
