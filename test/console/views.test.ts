import { once } from 'node:events';
import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { conversation } from '../serving/clients.js';
import { json, modelServer, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { TOKEN } from '../support/gateway.js';
import { until, words } from '../support/kernel.js';
import { browserPath, confirm, look, shows } from './browser.js';
import { gateway, MARKUP, say, useBrowser } from './support.js';

const RICH = `## Plan\nTake the **night** train, then:\n\n1. \`Paris\`\n2. [the site](https://example.com/x)\n\n| Day | Place |\n|---|---|\n| 1 | Lyon |\n\n\`\`\`sh\necho "<b>"\n\`\`\`\n\n5~10 or 20~30 &amp; &lt;i&gt;\n\n[bad](javascript:alert(1)) ![pixel](https://example.com/p.png) ${MARKUP}`;

describe.skipIf(!browserPath)('the console’s views', () => {
  const open = useBrowser();

  test('a session shows what left the context, what was dropped and withheld, and can be compacted, restored and reset', async () => {
    const { client, server, linkTo } = await gateway((text) => (text.includes('hush') ? 'NO_REPLY' : 'Noted.'));
    await client.chat('main', 'My booking is TRIP-58213, so please keep that safe.');
    await client.chat('main', `A trip is being planned. ${MARKUP}`);
    const compactions = async () => (await client.call('sessions.timeline', { key: 'main' })).compactions;
    while ((await compactions()).length === 0) await client.chat('main', words(600, 'More.'));
    for (const text of ['hush', '/send off', 'Are you there?', '/send on']) await client.chat('main', text);

    const page = await open(linkTo('session/main'));
    await shows(page.locator('.badge'), /Withheld: NO_REPLY\nWithheld: send policy/);
    await shows(page.locator('figcaption'), /Window 8,000\s+Compacts above 5,3\d\d\s+Flushes above 4,4\d\d/);
    await shows(page.locator('.gone'), 'TRIP-58213');
    await shows(page.locator('.item.flush'), 'Memory flush');
    await shows(page.locator('.item.user .meta'), String(new Date().getFullYear()));
    await page.getByLabel('Go to').selectOption({ label: 'Compaction 1' });
    await until(async () => expect(await page.evaluate('document.activeElement.className')).toContain('compaction'));
    for (const key of ['Tab', 'Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
    await shows(
      page.locator('.item.compaction'),
      /→ [\d,]+ tokens\s+safeguard[^]*<b>bold<\/b>[^]*lacks 1 of 1 identifier\.\s+TRIP-58213[^]*please keep that safe/,
    );
    await look(page, 'compaction');

    await page.getByRole('button', { name: 'Compact', exact: true }).click();
    await page.keyboard.type('Keep the booking');
    await look(page, 'dialog');
    await page.getByRole('dialog').getByRole('button', { name: 'Compact' }).click();
    await shows(page.locator('.outcome'), 'Compacted:');
    expect(JSON.stringify(server.requests)).toContain('Keep the booking');
    await confirm(page, 'Restore to before this', page.locator('.picked'));
    await shows(page.locator('.outcome'), /^Restored\.$/);
    await shows(page.locator('.item.user:not(.gone)'), 'TRIP-58213');
    await confirm(page, 'Reset');
    await shows(page.locator('.conversation'), 'No messages yet');
    await page.getByRole('link', { name: 'History' }).click();
    await shows(page.locator('.history'), 'More.');
    await look(page, 'history');
    await page.getByRole('link', { name: 'More.' }).first().click();
    await page.reload();
    await shows(page.locator('main'), /This is an earlier conversation[^]*TRIP-58213/);
    await confirm(page, 'Resume');
    await page.getByLabel('Message', { exact: true }).waitFor();
    await shows(page.locator('.item.user'), 'More.');
  });

  test('Markdown is shown and is never markup, and a tool call is one line that opens', async () => {
    const write = { name: 'write', arguments: { path: 'trip.md', content: 'Day 1\nDay 2' } };
    const calls = {
      thinking: 'They want a plan.',
      toolCalls: [write, { name: 'read', arguments: { path: 'none.md' } }],
    };
    const { client, linkTo } = await gateway((_text, { messages }) => (messages.at(-1).role === 'tool' ? RICH : calls));
    await client.chat('main', `Plan my **trip**. ${MARKUP}`);
    const page = await open(linkTo('session/main'));
    await shows(page.locator('.markdown strong, .markdown td, .markdown pre'), 'night\n1\nLyon\necho "<b>"');
    await shows(page.locator('.markdown'), `[bad](javascript:alert(1)) Image: pixel (example.com) ${MARKUP}`);
    await shows(page.locator('.markdown'), '5~10 or 20~30 & <i>');
    const links = await page.locator('.markdown a').evaluateAll((all) => all.map(({ href }) => href));
    expect([links, await page.locator('main img').count(), await page.title()]).toEqual([
      ['https://example.com/x', 'https://example.com/p.png'],
      0,
      'main · Threadkeep',
    ]);
    await shows(page.locator('.call summary'), /write\s+trip.md\s+Day 1 Day 2[^]*read\s+none.md\s+Failed/);
    await page.locator('.call summary').first().click();
    await shows(page.locator('.call[open]'), /content\s+Day 1\nDay 2\s+Result\s+Wrote 11/);
    await look(page, 'session');
  });

  test('the cost of a session and of all, and its export and erasure', async () => {
    const { client, link } = await gateway(undefined, { contextWindow: 100_000 });
    for (const key of ['main', 'dear', 'dear', 'dear']) await client.chat(key, words(2000, 'zqsecret'));
    const { total } = await client.call('sessions.costs', { allAgents: true });
    const share = Math.round((100 * total.cacheRead) / (total.input + total.cacheRead + total.cacheWrite));
    const page = await open(link);
    await page.getByRole('link', { name: 'Cost' }).click();
    await shows(page.locator('.stat dd'), `$${total.cost.toFixed(4)}\n${share}%`);
    expect(share).toBeGreaterThan(0);
    await look(page, 'costs');
    await page.locator('tbody a').first().click();
    await shows(page.locator('main'), /agent:main:dear[^]*Answers\s+3/);
    await look(page, 'cost');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: 'Export' }).click(),
    ]);
    expect(JSON.parse(readFileSync(await download.path(), 'utf8')).key).toBe('agent:main:dear');
    await confirm(page, 'Erase');
    await shows(page.locator('main'), '1 of 1 session');
    expect(page.url()).not.toContain(TOKEN);
  });

  test('the cleanup’s plan is whole, has the command’s warnings and follows a cleanup; the provider in force is named', async () => {
    const { dir, client, linkTo } = await gateway(undefined, {
      config: { session: { maintenance: { maxEntries: 1 } } },
    });
    const from = (id) => ({ channel: 'sms', senderId: '7', group: { id } });
    for (const id of ['a', 'b']) await client.call('message.send', { text: 'hi', from: from(id) });
    for (let number = 0; number < 520; number++) {
      const stray = join(dir, `agents/main/sessions/0b6f2c1e-8f0a-4d53-9a51-${String(number).padStart(12, '0')}.jsonl`);
      writeFileSync(stray, '{}');
      utimesSync(stray, 0, 0);
    }
    const page = await open(linkTo('cleanup'));
    await until(async () => expect(await page.locator('.plan li').count()).toBe(520));
    const shown = await page.locator('p.notice').allInnerTexts();
    await look(page, 'cleanup');
    const { stores } = await json(dir, ['sessions', 'cleanup', '--all-agents', '--enforce']);
    expect([shown.length, shown]).toEqual([1, stores[0].warnings]);
    await shows(page.locator('main'), 'Nothing to remove');
    await page.getByRole('link', { name: 'Plugins' }).click();
    await shows(page.locator('main'), /provider in force\s+safeguard[^]*compaction-safeguard[^]*planSummary/);
    await look(page, 'plugins');
  });

  test('every control of replay --open works', async () => {
    const child = start(stateWith({}), ['replay', '--open', '--no-bill']);
    let log = '';
    child.stderr.on('data', (data) => (log += data));
    const page = await open(await until(() => /The console is at (\S+)\n/.exec(log)[1]), {
      viewport: { width: 1280, height: 760 },
    });
    const main = page.locator('main');
    await shows(page.getByLabel('Go to'), 'Compaction 1');
    await page.getByLabel('Go to').selectOption({ index: 1 });
    await page.locator('.picked').getByText('What it dropped').click();
    await shows(page.locator('.picked'), 'The summary lacks');
    await look(page, 'replay');
    await say(page, 'Is the zebra there?');
    await shows(main, 'The recording has ended');
    await confirm(page, 'Compact');
    await shows(page.locator('.outcome'), 'Compacted:');
    await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'Export' }).click()]);
    for (const [place, name, text] of [
      ['Session', 'Model’s view', 'System prompt'],
      ['Session', 'Cost', /Read from the cache\s+[1-9]\d%/],
      ['Session', 'History', 'Current'],
      ['Console', 'Inbox', 'dealt with'],
      ['Console', 'Cost', 'Model calls'],
      ['Console', 'Cleanup', 'Nothing to remove'],
      ['Console', 'Plugins', /in force\s+extractive/],
      ['Console', 'Sessions', '1 of 1'],
    ]) {
      await page.getByRole('navigation', { name: place }).getByRole('link', { name }).click();
      await shows(main, text);
      expect(await page.getByRole('alert').allInnerTexts()).toEqual([]);
    }
    await page.getByLabel('Filter or search').fill('zebra');
    await page.keyboard.press('Enter');
    await page.locator('.hit a').click();
    await shows(page.locator('.picked mark'), 'zebra');
    for (const [name, outcome] of [
      ['Reset', 'new conversation'],
      ['Erase', 'Erased 1 session'],
    ]) {
      await confirm(page, name);
      await shows(page.locator('.outcome'), outcome);
    }
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([130, null]);
  });

  test('the proxy’s cost page has the receipt, and says which figure is measured', async () => {
    const server = await modelServer({ promptCache: {} });
    const [dir, stateDir] = [tempDir(), ['--state-dir', tempDir()]];
    const child = start(dir, ['proxy', '--port', '0', '--openai', server.baseUrl, ...stateDir]);
    await once(child.stderr, 'data');
    const { url } = await json(dir, ['console', ...stateDir]);
    const client = { origin: new URL(url).origin, apiKey: 'sk-made-up', model: 'gpt-4.1' };
    await conversation('openai-completions', { ...client, headers: { 'thread-id': 'one' } }).say(words(5000));

    const page = await open(url.replace('#/?', '#/cost?'));
    await shows(
      page.getByRole('main'),
      /With Threadkeep, by the provider’s usage\s+\$0\.0\d+\s+Without Threadkeep, estimated\s+\$0\.0\d+\s+For 1 call since/,
    );
    expect(await page.getByRole('alert').allInnerTexts()).toEqual([]);
    await look(page, 'receipt');
  });
});
