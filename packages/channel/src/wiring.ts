import { once, setMaxListeners } from 'node:events';
import { type Finding, isThreadkeepError, type Origin, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { type Backoff, pause, waitAfter } from '@threadkeep/util';
import { Account, accountsIn, type Stores } from './account.js';
import { isListed } from './admission.js';
import type { ChannelDefinition, SettingsWith } from './define.js';
import { Intake } from './intake.js';
import type { Listening } from './platform.js';
import { isOverheard, keepOverheard, passOverheard } from './quotes.js';
import type { Shape } from './schema.js';
import { Sender } from './sender.js';
import { splitMarkdown } from './split.js';
import { Typing } from './typing.js';

const BACKOFF: Backoff = { firstMs: 500, longestMs: 15_000 };
/** A connection that lasted this long starts a new backoff when it ends. */
const HEALTHY_MS = 30_000;
/** How long a stop waits for the platform's code to let go. */
const LONGEST_STOP_MS = 5000;

async function listenAndRetry(account: Account, intake: Intake, stop: AbortSignal): Promise<void> {
  const { log } = account.api;
  const receive: Listening['receive'] = (event) => {
    const received = intake.receive(event, stop);
    // A platform without acknowledgements does not await it.
    received.catch((error: unknown) => log.warn(`A message was not saved. ${account.describe(error)}`));
    return received;
  };
  for (let failures = 0; !stop.aborted; ) {
    const attempt = new AbortController();
    const end = (): void => attempt.abort();
    const began = performance.now();
    stop.addEventListener('abort', end);
    try {
      await (await account.platform()).listen({ receive, signal: attempt.signal });
      return;
    } catch (error) {
      if (stop.aborted) return;
      stop.removeEventListener('abort', end);
      end();
      if (isThreadkeepError(error) && !error.retryable) return log.error(account.describe(error));
      if (performance.now() - began > HEALTHY_MS) failures = 0;
      log.warn(account.describe(error));
      await pause(waitAfter(error, BACKOFF, ++failures), stop);
    }
  }
}

/** Keeps an account listening, through every failure that may pass. Resolves once it has stopped. */
async function keepListening(account: Account, intake: Intake, stop: AbortSignal): Promise<void> {
  const listening = listenAndRetry(account, intake, stop);
  await once(stop, 'abort');
  const ended = new AbortController();
  void listening.finally(() => ended.abort());
  await pause(LONGEST_STOP_MS, ended.signal);
}

interface Line {
  account: Account;
  sender: Sender;
  intake: Intake;
  typing: Typing;
}

function check(account: Account): Promise<Finding[]> {
  const refused = ({ message }: Error): Finding[] => [{ level: 'error', message: `${message} Check ${account.path}.` }];
  return account.call((platform) => platform.check?.()).then(() => [], refused);
}

/** Connects a channel's accounts to the kernel's hooks. */
export function wire(
  api: PluginApi,
  definition: ChannelDefinition<Shape>,
  section: Record<string, unknown>,
  required: readonly string[],
  stores: Stores,
): void {
  const { id, limits, credentials = [] } = definition;
  const lines = new Map<string | undefined, Line>();
  for (const [name, merged] of accountsIn(section, { id, credentials, required })) {
    const settings = merged as SettingsWith<Shape>;
    const prepared = definition.prepareSettings?.(settings) ?? settings;
    const account = new Account(definition as ChannelDefinition, api, name, prepared, stores);
    const sender = new Sender(account);
    lines.set(name, { account, sender, intake: new Intake(account, sender), typing: new Typing(account) });
  }
  if (lines.size === 0) return;
  definition.setup?.(api);
  const accounts = [...lines.values()].map(({ account }) => account);

  function lineOf(origin: Origin | undefined): Line | undefined {
    if (origin?.channel !== id) return undefined;
    return lines.get(origin.accountId === 'default' ? undefined : origin.accountId);
  }

  api.registerChannel({
    id,
    split: (text) => splitMarkdown(text, limits),
    async deliver({ to, ...delivery }) {
      // A job's address need not name the account, if there is only one.
      const isUnnamed = to?.accountId === undefined && lines.size === 1;
      const line = isUnnamed ? [...lines.values()][0] : lineOf(to);
      if (!line)
        throw new ThreadkeepError('NO_ACCOUNT', `channels.${id} has no account "${to?.accountId ?? 'default'}".`);
      if (to) await line.sender.deliver({ ...delivery, to });
    },
    withdrawDraft: ({ sessionKey, to }) => to && lineOf(to)?.sender.withdraw(sessionKey, to),
  });

  api.on('routeSession', async (route, { from }) => {
    const account = lineOf(from)?.account;
    if (!account || !from || route.commands !== 'open') return route;
    return isListed(account.settings, from, await account.rulesFor(from)) ? { ...route, commands: 'all' } : route;
  });
  api.on('prepareContext', async (request, { turn }) => {
    const from = turn?.message.from;
    const extra = from && (await lineOf(from)?.account.rulesFor(from))?.systemPrompt;
    return extra ? { ...request, system: `${request.system}\n\n${extra}` } : request;
  });

  api.on(
    'beforeTurn',
    (turn) => {
      const { from } = turn.message;
      if (from?.channel !== id || !isOverheard(turn.message)) return undefined;
      return keepOverheard(turn, from, lineOf(from)?.account.settings.historyLimit ?? 0);
    },
    { order: 'pre' },
  );
  api.on(
    'beforeTurn',
    async (turn) => {
      const { from, system } = turn.message;
      const line = lineOf(from);
      if (!line || system) return;
      await line.typing.start(turn);
      await passOverheard(turn, id);
      turn.isContinued = await line.intake.bursts.isContinued(turn);
    },
    // A burst limits its own wait.
    { order: 'post', timeoutMs: Infinity },
  );
  api.on('afterTurn', ({ route, message }) => lineOf(message.from)?.typing.stop(route.key), { order: 'pre' });
  const forgetHeld = (sessionKey: string): void => lines.forEach(({ intake }) => intake.held.forget(sessionKey));
  api.on('eraseSession', ({ route }) => forgetHeld(route.key));
  api.on(
    'eraseSession',
    async ({ route, isOldCopy }) => {
      // A draft in an old copy may have become an answer since.
      if (!isOldCopy) await Promise.all([...lines.values()].map(({ sender }) => sender.takeBack(route.key)));
    },
    // Before the pending store forgets where they are.
    { order: 'pre' },
  );
  api.on('event', (event) => {
    if (event.type === 'relayed' && event.what === 'erased') forgetHeld(event.sessionKey);
  });
  api.onDispose(async () => {
    for (const { typing, intake } of lines.values()) {
      typing.stopAll();
      intake.held.close();
    }
    await Promise.all([...lines.values()].map(({ sender }) => sender.close()));
  });

  api.registerMethod({
    name: `${id}.check`,
    description: 'For `doctor`: whether the platform takes each account’s credentials.',
    params: z.strictObject({}),
    run: async () => ({ findings: (await Promise.all(accounts.map(check))).flat() }),
  });

  api.onServe(async () => {
    const stop = new AbortController();
    // Each account and each download listens to it.
    setMaxListeners(0, stop.signal);
    // By the time that the gateway says it is ready, each platform's code is loaded.
    await Promise.allSettled(accounts.map((account) => account.platform()));
    for (const { sender, intake } of lines.values()) {
      api.background('Deleting unfinished drafts', () => sender.deleteLeftovers());
      api.background('Reading held messages', () => intake.held.restore());
    }
    const listening = [...lines.values()].map(({ account, intake }) => keepListening(account, intake, stop.signal));
    return () => {
      stop.abort();
      return Promise.all(listening);
    };
  });
}
