import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { until, words } from '../support/kernel.js';
import { browserPath, isInSight, look, shows } from './browser.js';
import { gateway, MARKUP, say, useBrowser } from './support.js';

/** Gives the main session 3,000 messages, with a compaction after each thousand, and 150 other sessions. */
function longHistory(dir) {
  const timestamp = new Date().toISOString();
  const lines = [{ type: 'session', version: 3, id: 'long', timestamp, cwd: '/' }];
  const add = (id, body) => lines.push({ id, parentId: lines.length > 1 ? lines.at(-1).id : null, timestamp, ...body });
  for (let number = 0; number < 3000; number++) {
    if (number > 0 && number % 1000 === 0)
      add(`c${number}`, {
        type: 'compaction',
        summary: `Summary ${number}.`,
        firstKeptEntryId: `m${number - 2}`,
        tokensBefore: 9000,
      });
    const content = [{ type: 'text', text: `Line ${number}.` }];
    const response = {
      role: 'assistant',
      api: 'openai-completions',
      provider: 'double',
      model: 'test',
      stopReason: 'stop',
    };
    add(`m${number}`, {
      type: 'message',
      message: { ...(number % 2 ? response : { role: 'user' }), content, timestamp: 0 },
    });
  }
  const folder = join(dir, 'agents/main/sessions');
  const others = Array.from({ length: 150 }, (_, number) => [
    `agent:main:cron:job-${number}`,
    { sessionId: `s${number}`, updatedAt: Date.now() - number },
  ]);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'long.jsonl'), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  writeFileSync(
    join(folder, 'sessions.json'),
    JSON.stringify({ 'agent:main:main': { sessionId: 'long', updatedAt: Date.now() }, ...Object.fromEntries(others) }),
  );
}

const topOf = async (locator) => Math.round((await locator.boundingBox()).y);

describe.skipIf(!browserPath)('every view of the console has an address', () => {
  const open = useBrowser();
  const long = () => gateway(undefined, { contextWindow: 200_000, prepare: longHistory });

  test('a search is counted, filtered, fresh and still there after Back, and opens a hit from before a reset at its word', async () => {
    const { client, link } = await gateway(undefined, { contextWindow: 200_000 });
    await client.chat('main', `${words(6000, 'Notes:')} The tulips arrive on Friday. ${MARKUP} ${words(6000)}`);
    await client.chat('main', '/new');
    for (let number = 0; number < 25; number++) await client.chat('garden', `Tulip ${number}`);
    await client.chat('cron:nightly', 'Count the tulips.');
    await client.call('sessions.patch', { key: 'garden', label: 'My beds' });
    const page = await open(link);
    const [box, hits] = [page.getByLabel('Filter or search'), page.locator('.hit')];
    const search = (text) => box.fill(text).then(() => page.keyboard.press('Enter'));
    await shows(page.locator('main'), '3 of 3 sessions');
    await look(page, 'sessions');
    for (const text of ['my beds ', 'agent:main:garden']) {
      await search(text);
      await shows(page.locator('main'), /agent:main:garden[^]*1 of 1 session[^]*Messages that match/);
    }
    await search('orchid');
    await shows(page.locator('main'), 'No message matches');
    await client.chat('garden', 'An orchid too.');
    await page.keyboard.press('Enter');
    await shows(hits, 'An orchid too.');
    await client.chat('brief', 'A rose.');
    await search('rose');
    await shows(hits, 'A rose.');
    await client.call('sessions.erase', { key: 'brief' });
    await shows(page.locator('main'), 'No message matches');

    await search('tulips');
    await shows(page.locator('main'), 'The best 20 of 27.');
    await look(page, 'search');
    await page.getByLabel('Kind').selectOption('cron');
    await until(async () => expect(await hits.allInnerTexts()).toEqual([expect.stringContaining('nightly')]));
    await page.getByLabel('Kind').selectOption('direct');
    await page.getByRole('button', { name: 'Show more messages' }).click();
    const hit = hits.filter({ hasText: 'Friday' });
    await shows(hit, MARKUP);
    await hit.scrollIntoViewIfNeeded();
    const [top, title] = [await topOf(hit), await page.title()];
    await hit.getByRole('link').click();
    await shows(page.locator('main'), 'This is an earlier conversation');
    await until(async () => expect(await isInSight(page.locator('.picked mark'))).toBe(true));
    expect([await page.locator('.picked mark').innerText(), title, await page.title()]).toEqual([
      'tulips',
      'Search: tulips · Threadkeep',
      'main · Threadkeep',
    ]);
    await look(page, 'hit');
    await page.goBack();
    await until(async () => expect(await topOf(hit)).toBe(top));
    expect([await box.inputValue(), await page.getByLabel('Kind').inputValue()]).toEqual(['tulips', 'direct']);
  });

  test('a list comes back as it was left, and typed text outlasts a reload and another view', async () => {
    const page = await open((await long()).link);
    await page.getByLabel('Kind').selectOption('cron');
    await page.getByRole('button', { name: 'Show more' }).click();
    const row = page.getByRole('link', { name: 'job-120' });
    await row.scrollIntoViewIfNeeded();
    const top = await topOf(row);
    await row.click();
    const box = page.getByLabel('Message', { exact: true });
    await box.fill('Half a\nthought');
    await page.reload();
    await page.goBack();
    await until(async () => expect(await topOf(row)).toBe(top));
    await page.goForward();
    expect(await box.inputValue()).toBe('Half a\nthought');
  });

  test('a reader keeps their place through other views, reloads and new messages, and a click beside a mark finds it', async () => {
    const { client, linkTo } = await long();
    const page = await open(linkTo('session/main'));
    const line = (number) => page.getByText(`Line ${number}.`, { exact: true });
    await page.getByRole('button', { name: 'Earlier' }).waitFor();
    await page.mouse.move(300, 400);
    await page.mouse.wheel(0, -5000);
    await page.getByRole('button', { name: 'Latest' }).waitFor();
    const staysAt = async (locator, change) => {
      await page.evaluate('new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))');
      const top = await topOf(locator);
      await change();
      await until(async () => expect(Math.abs((await topOf(locator)) - top)).toBeLessThan(2));
    };
    await staysAt(line(2930), async () => {
      for (let number = 0; number < 25; number++) await client.chat('main', `New ${number}`);
      await page.getByText('New 24').waitFor({ state: 'attached' });
    });
    await page.getByRole('button', { name: 'Earlier' }).scrollIntoViewIfNeeded();
    await staysAt(line(2901), () =>
      page
        .getByRole('button', { name: 'Earlier' })
        .click()
        .then(() => line(2850).waitFor()),
    );

    const marks = await page.locator('path.mark.compacts').boundingBox();
    await page.mouse.click(marks.x - 2, marks.y + 3);
    const picked = page.locator('.picked');
    await until(async () => expect(await picked.textContent()).toContain('Summary 1000.'));
    await page.mouse.move(300, 400);
    await page.mouse.wheel(0, -120);
    await until(async () => expect(await isInSight(line(999))).toBe(true));
    await staysAt(picked, async () => {
      for (const name of ['Model’s view', 'Conversation']) await page.getByRole('link', { name, exact: true }).click();
    });
    await staysAt(picked, () => page.reload());
  });

  test.each([
    [390, 720],
    [1366, 625],
    [320, 480],
  ])('at %i × %i the newest message is above the composer', async (width, height) => {
    const page = await open((await long()).linkTo('session/main/c1000'), { viewport: { width, height } });
    await page.locator('.picked').waitFor();
    await say(page, 'Hello');
    await until(async () => expect(await isInSight(page.locator('.item', { hasText: 'Noted.' }))).toBe(true));
    expect(await isInSight(page.getByRole('button', { name: 'Send' }))).toBe(true);
  });
});
