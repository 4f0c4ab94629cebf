import { once } from 'node:events';
import { afterAll, beforeAll } from 'vitest';
import { configFor, json, modelServer, start, stateWith } from '../support/cli.js';
import { listening, openSocket, TOKEN } from '../support/gateway.js';
import { isSummaryRequest } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { launch, visit } from './browser.js';

export const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

/** Call it inside `describe`. Returns how to open a page. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launch()), 60_000);
  afterAll(() => browser.close());
  return (link, options) => visit(browser, link, options);
}

/** A gateway in a process of its own. `answer` is given the last message's text, and the request. */
export async function gateway(answer = () => 'Noted.', { contextWindow = 8000, config, prepare, summarise } = {}) {
  const server = await modelServer({
    contextWindow,
    promptCache: {},
    countTokens: (text) => Math.ceil(text.length / 5),
    respond(request) {
      if (isSummaryRequest(request)) return summarise?.() ?? structured(`A trip is being planned. ${MARKUP}`);
      return isFlushRequest(request) ? 'NO_REPLY' : answer(request.messages.at(-1).text, request);
    },
  });
  const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 0 };
  const providerConfig = { ...server.providerConfig, models: [{ ...server.providerConfig.models[0], cost }] };
  const dir = stateWith(
    configFor(
      { providerConfig },
      {
        gateway: { auth: { token: TOKEN } },
        session: { reset: { mode: 'none' } },
        agents: { defaults: { compaction: { identifierPolicy: 'off', recentTurnsPreserve: 0 } } },
        plugins: { entries: { models: { config: { retries: 0 } } } },
        ...config,
      },
    ),
  );
  prepare?.(dir);
  let child = start(dir, ['gateway', '--port', '0']);
  const url = await listening(child);
  const link = (await json(dir, ['console'])).url;
  return {
    dir,
    url,
    link,
    server,
    child,
    client: await openSocket(url),
    linkTo: (path) => link.replace('#/?', `#/${path}${path.includes('?') ? '&' : '?'}`),
    stop: (signal) => (child.kill(signal), once(child, 'exit')),
    restart: () => listening((child = start(dir, ['gateway', '--port', new URL(url).port]))),
  };
}

export async function say(page, text) {
  await page.getByLabel('Message', { exact: true }).fill(text);
  await page.keyboard.press('Enter');
}
