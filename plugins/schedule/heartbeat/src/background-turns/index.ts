import { contextEntryOnce, isIdleAnswer, withoutControlTags } from '@threadkeep/conventions';
import {
  type Branch,
  CUSTOM_ENTRIES,
  CUSTOM_MESSAGES,
  definePlugin,
  type Entry,
  type EntryDraft,
  type Exchange,
  type InboundMessage,
  parseKey,
  type Plugin,
  type PluginApi,
  type Settlement,
  type Turn,
} from '@threadkeep/sdk';
import { history, isUserEntry, textOf } from '@threadkeep/transcript';
import { BUNDLED, hashOf } from '@threadkeep/util';
import { tapAnnouncements } from './announcements.js';

const REPORTED = 'background/reported-failures';
const CONTENT = 'System notice: the next message is an event from a webhook. The user did not write it.';

function willComeAgain(entry: Entry | undefined): boolean {
  const provenance = entry?.type === 'message' && entry.message.role === 'user' ? entry.message.provenance : undefined;
  return provenance?.schedule !== undefined || provenance?.sourceTool === 'heartbeat';
}

/** A failed exchange stays if it has run tools, so that the model knows what was done. */
function isIdle(exchange: Branch, { status }: Settlement): boolean {
  const messages = history(exchange);
  if (status !== 'answered') return !messages.some(({ role }) => role === 'toolResult');
  const answer = messages.findLast((message) => message.role === 'assistant' && textOf(message).trim());
  return !answer || isIdleAnswer(withoutControlTags(textOf(answer)).text);
}

/**
 * Takes a recurring event that led to nothing off the branch. It stays in the transcript, and the next request
 * continues the one before it, which the provider has cached.
 */
async function dropIdleExchange({ session, route, isUnattended }: Exchange, settlement: Settlement): Promise<void> {
  // An isolated run has a transcript to itself, and is only there to be read.
  if (!isUnattended || parseKey(route.key).automation === 'cron') return;
  const start = session.branch.findLastIndex(isUserEntry);
  const request = session.branch[start];
  if (!request || !willComeAgain(request)) return;
  const exchange = session.branch.slice(start);
  // A summary or a notice has to stay, and what it follows stays with it.
  if (exchange.some(({ type }) => type !== 'message' && type !== 'custom') || !isIdle(exchange, settlement)) return;

  const records = exchange.flatMap((entry): EntryDraft[] =>
    entry.type === 'custom' ? [{ type: 'custom', customType: entry.customType, data: entry.data }] : [],
  );
  await session.commit({
    append: [{ type: 'custom', customType: CUSTOM_ENTRIES.idle, parentId: request.parentId }, ...records],
  });
}

/** By source, the turn whose failure was reported. The next success takes the source off. */
type Reported = Record<string, string | undefined>;

/** What fails again and again, and who hears of it. Undefined for a job that runs once, and for a person's message. */
function sourceOf({ system, schedule, replyTo }: InboundMessage): string | undefined {
  if (!system || !replyTo || (system === 'cron' && schedule === undefined)) return undefined;
  return hashOf(schedule ?? system, replyTo.channel, replyTo.group?.id ?? replyTo.senderId);
}

/** Reports a lasting failure once, also across restarts and gateways. */
function tapFailures(api: PluginApi): void {
  api.on(
    'filterDelivery',
    async ({ kind }, { id, message }) => {
      const source = kind === 'error' && sourceOf(message);
      if (!source) return undefined;
      const note = (known: unknown): Reported => ({ [source]: id, ...(known as Reported) });
      const reported = await api.find('records')?.updateDocument(REPORTED, note);
      return !reported || reported[source] === id ? undefined : { withheld: 'failure already reported' };
    },
    { order: 'post' },
  );

  api.on('afterTurn', async ({ message }, { status }) => {
    const source = status === 'answered' && sourceOf(message);
    const records = api.find('records');
    if (!source || !((await records?.readDocument(REPORTED)) as Reported | undefined)?.[source]) return;
    await records?.updateDocument(REPORTED, (known): Reported => ({ ...(known as Reported), [source]: undefined }));
  });
}

/** In a session that a person writes in, a webhook's text would pass for that person's. */
async function introduceWebhook(turn: Turn): Promise<void> {
  if (turn.message.system !== 'hook' || parseKey(turn.route.key).automation) return;
  await turn.session.commit({
    append: contextEntryOnce(turn, { customType: CUSTOM_MESSAGES.outside, content: CONTENT, display: false }),
  });
}

/** Tidies up after turns that no person started: what they leave in the context, and what the person they wrote to refers to. */
export const backgroundTurns: Plugin = definePlugin({
  name: 'background-turns',
  ...BUNDLED,
  uses: ['storage', 'records'],
  setup(api) {
    // Before housekeeping starts, which would read the exchange and then have to be thrown away.
    api.on('settle', dropIdleExchange, { order: 'pre' });
    api.on('beforeTurn', introduceWebhook, { order: 'post' });
    tapFailures(api);
    tapAnnouncements(api);
  },
});
