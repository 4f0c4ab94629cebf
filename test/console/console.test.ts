import { once } from 'node:events';
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configFor, json, modelServer, start, stateWith } from '../support/cli.js';
import { listening, openSocket, TOKEN } from '../support/gateway.js';
import { gate, isSummaryRequest, until, words } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { browserPath, launch, look, shows, visit } from './browser.js';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

describe.skipIf(!browserPath)('the console', () => {
  let browser;
  beforeAll(async () => void (browser = await launch()), 60_000);
  afterAll(() => browser.close());

  async function gateway(answer = () => 'Noted.') {
    const server = await modelServer({
      contextWindow: 8000,
      countTokens: (text) => Math.ceil(text.length / 5),
      respond: (request) =>
        isSummaryRequest(request)
          ? structured(`A trip is being planned. ${MARKUP}`)
          : isFlushRequest(request)
            ? 'NO_REPLY'
            : answer(request.messages.at(-1).text),
    });
    const dir = stateWith(
      configFor(server, {
        gateway: { auth: { token: TOKEN } },
        session: { reset: { mode: 'none' } },
        agents: { defaults: { compaction: { identifierPolicy: 'off', recentTurnsPreserve: 0 } } },
        plugins: { entries: { models: { config: { retries: 0 } } } },
      }),
    );
    const child = start(dir, ['gateway', '--port', '0']);
    const url = await listening(child);
    return { dir, child, url, client: await openSocket(url), link: (await json(dir, ['console'])).url };
  }

  test('it asks for the token, says when it is wrong, and finds its way back after a restart', async () => {
    const { dir, child, url } = await gateway();
    const [, link] = /The console is at (\S+)/.exec(child.log);
    expect(child.log).not.toContain(TOKEN);
    const page = await visit(browser, link);
    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await shows(page.getByRole('alert'), 'refused that token');
    await look(page, 'sign-in');
    await page.getByLabel('Token').fill(TOKEN);
    await page.keyboard.press('Enter');
    await shows(page.locator('main'), 'No sessions yet');
    await look(page, 'sessions-empty');
    await page.getByRole('link', { name: 'Start the main one' }).click();
    await shows(page.locator('main'), 'starts with its first message');
    await look(page, 'session-empty');
    await page.evaluate('location.hash = "#/session/..%2Fx"');
    await shows(page.getByRole('alert'), 'may not hold');
    await page.getByRole('link', { name: 'Cleanup' }).click();
    await shows(page.locator('main'), 'no sessions to clean up');

    child.kill();
    await once(child, 'exit');
    await shows(page.getByRole('alert'), 'does not answer');
    await look(page, 'disconnected');
    await listening(start(dir, ['gateway', '--port', new URL(url).port]));
    await json(dir, ['send', 'hi']);
    await shows(page.locator('main'), 'Nothing to remove from 1 session');
  });

  test('sessions appear live, and can be filtered and searched, as can the cleanup and the plugins be read', async () => {
    const { dir, client, link } = await gateway();
    const page = await visit(browser, link);
    await shows(page.locator('main'), 'No sessions yet');
    expect(page.url()).not.toContain(TOKEN);
    await client.chat('main', words(3000));
    await client.chat('cron:nightly-report', 'Report.');
    await client.call('message.send', {
      text: `The tulips arrive on Friday. ${MARKUP}`,
      from: { channel: 'telegram', senderId: '7', group: { id: '-1001234567890' }, threadId: '12' },
    });
    const rows = page.getByRole('listitem');
    await until(async () => expect(await rows.count()).toBe(3));
    await shows(rows.last(), /agent:main:main\s+3,\d{3} of 8,000/);
    await look(page, 'sessions');
    await page.getByLabel('Kind').selectOption('cron');
    await until(async () => expect(await rows.allInnerTexts()).toEqual([expect.stringContaining('nightly')]));
    await page.getByLabel('Filter or search').fill('tulip');
    await shows(page.locator('main'), 'No session matches');
    await page.keyboard.press('Enter');
    await shows(page.locator('article'), MARKUP);
    await look(page, 'search');
    await page.locator('article a').click();
    await shows(page.locator('.picked'), 'tulips');
    expect([await page.locator('main img').count(), await page.title()]).toEqual([0, 'Threadkeep']);

    const stray = join(dir, 'agents/main/sessions/0b6f2c1e-8f0a-4d53-9a51-1f6a1d0c77aa.jsonl');
    writeFileSync(stray, '{}');
    utimesSync(stray, 0, 0);
    for (const options of [undefined, { ...PHONE, colorScheme: 'dark' }]) {
      const other = await visit(browser, link, options);
      await shows(other.locator('main'), '3 of 3 sessions');
      if (options) await look(other, 'phone-sessions');
      for (const [name, text] of [
        ['Cleanup', /0b6f2c1e.*too old/],
        ['Plugins', /compaction-safeguard[^]*planSummary/],
      ]) {
        await other.getByRole('link', { name }).click();
        await shows(other.locator('main'), text);
        await look(other, `${options ? 'phone-' : ''}${name.toLowerCase()}`);
      }
    }
  });

  test('a session shows what left the context, what was dropped and what was withheld, and can be restored and reset', async () => {
    const { client, link } = await gateway((text) => (text.includes('hush') ? 'NO_REPLY' : 'Noted.'));
    await client.chat('main', 'My booking is TRIP-58213, so please keep that safe.');
    for (let turn = 0; turn < 9; turn++) await client.chat('main', words(600, `Part ${turn}.`));
    await until(async () =>
      expect((await client.call('sessions.timeline', { key: 'main' })).compactions).toHaveLength(1),
    );
    for (const text of ['hush', '/send off', 'Are you there?', '/send on']) await client.chat('main', text);

    const page = await visit(browser, link.replace('#/', '#/session/main'));
    await shows(page.locator('.badge'), /Withheld: NO_REPLY\nWithheld: send policy/);
    await shows(page.locator('figcaption'), /Window 8,000\s+Compacts above 5,3\d\d\s+Flushes above 4,4\d\d/);
    await shows(page.locator('.gone'), 'TRIP-58213');
    await shows(page.locator('.item.flush'), 'Memory flush');
    await look(page, 'session');
    await page.getByLabel('Go to').selectOption({ label: 'Compaction 1' });
    await until(async () => expect(await page.evaluate('document.activeElement.className')).toContain('compaction'));
    for (const key of ['Tab', 'Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
    await shows(
      page.locator('.item.compaction'),
      /→ [\d,]+ tokens\s+safeguard[^]*<b>bold<\/b>[^]*lacks 1 of 1 identifier\.\s+TRIP-58213[^]*please keep that safe/,
    );
    await look(page, 'compaction');
    const phone = await visit(browser, link.replace('#/', '#/session/main'), PHONE);
    await shows(phone.locator('.badge'), 'Withheld');
    await look(phone, 'phone-session');

    await page.getByLabel('Only what the model sees').check();
    await until(async () => expect(await page.locator('.gone').count()).toBe(0));
    await shows(page.locator('article').first(), 'Compaction');
    await page.getByRole('button', { name: 'Restore' }).click();
    await shows(page.locator('.item.user'), 'TRIP-58213');
    await page.getByRole('button', { name: 'Compact', exact: true }).click();
    await shows(page.getByRole('status'), 'Compacted:');
    await page.getByRole('button', { name: 'Reset' }).click();
    await shows(page.locator('.conversation'), 'No messages yet');
  });

  test('a chat streams, shows commands and failures, and can be stopped, by keyboard alone', async () => {
    const held = gate();
    async function* slowly() {
      yield 'First half, ';
      yield await held.opened.then(() => 'second half.');
    }
    const { link } = await gateway((text) =>
      text.endsWith('fail')
        ? { status: 402, body: 'out of credit' }
        : text.endsWith('hang')
          ? new Promise(() => {})
          : { chunks: slowly() },
    );
    const page = await visit(browser, link.replace('#/', '#/session/main'), { colorScheme: 'dark' });
    await page.getByLabel('Message').waitFor();
    while (!(await page.getByLabel('Message').evaluate((box) => box.matches(':focus'))))
      await page.keyboard.press('Tab');
    const say = (text) => page.keyboard.type(`${text}\n`);
    await say('Hello');
    await shows(page.locator('.conversation'), /is writing…\s+First half,/);
    held.open();
    await until(async () =>
      expect(await page.locator('.assistant .text').allInnerTexts()).toEqual(['First half, second half.']),
    );
    await say('/status');
    await shows(page.locator('.composer pre'), 'agent:main:main');
    await say('hang');
    await page.getByRole('button', { name: 'Stop' }).waitFor();
    await shows(page.locator('.item.user'), 'hang');
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
    await page.getByRole('button', { name: 'Stop' }).waitFor({ state: 'detached' });
    await page.getByLabel('Message').focus();
    await say('fail');
    await shows(page.getByRole('alert'), 'out of credit');
    await look(page, 'chat-error');
  });

  test('replay --open shows the replay', async () => {
    const child = start(stateWith({}), ['replay', '--open']);
    let log = '';
    child.stderr.on('data', (data) => (log += data));
    const link = await until(() => /The console is at (\S+)\n/.exec(log)[1]);
    const page = await visit(browser, link);
    await shows(page.getByLabel('Go to'), 'Compaction 2');
    await page.getByLabel('Go to').selectOption({ index: 1 });
    await page.locator('.picked').getByText('What it dropped').click();
    await shows(page.locator('.picked'), 'The summary lacks');
    await look(page, 'replay');
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([130, null]);
  });
});
