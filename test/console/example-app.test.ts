// The manual's chat app in a browser, on PostgreSQL, with a new process for every request.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { dirname, join } from 'node:path';
import { finished } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { modelServer } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { browserPath, launch, shows } from './browser.js';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const EXAMPLE = inRepository('docs/examples/chat');

function installed() {
  const dir = tempDir();
  cpSync(EXAMPLE, dir, { recursive: true });
  const names = Object.keys(JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8')).dependencies);
  for (const [name, from] of [
    ['threadkeep', 'packages/cli'],
    ...names.map((each) => [each, `test/node_modules/${each}`]),
  ]) {
    mkdirSync(dirname(join(dir, 'node_modules', name)), { recursive: true });
    symlinkSync(inRepository(from), join(dir, 'node_modules', name));
  }
  return dir;
}

/** Starts the app for each request, and kills it as the response ends. */
async function serverless(cwd, env) {
  const platform = createServer(async (incoming, response) => {
    if (incoming.url === '/favicon.ico') return void response.end();
    const child = spawn(process.execPath, ['server.js'], { cwd, env: { ...env, PORT: '0' }, stdio: [0, 'pipe', 2] });
    try {
      const origin = String(await once(child.stdout, 'data')).trim();
      const { method, headers, url } = incoming;
      const [reply] = await once(incoming.pipe(request(origin + url, { method, headers })), 'response');
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      await finished(reply);
    } catch {
      // The page has moved on.
      response.destroy();
    } finally {
      child.kill('SIGKILL');
    }
  });
  await once(platform.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void platform.close());
  return `http://127.0.0.1:${platform.address().port}`;
}

test('the example app has under 120 lines', () => {
  const files = readdirSync(EXAMPLE).filter((name) => /\.jsx?$/.test(name));
  expect(files.flatMap((name) => readFileSync(join(EXAMPLE, name), 'utf8').split('\n')).length).toBeLessThan(120);
});

describe.skipIf(!browserPath || !postgresBin)('the example app', () => {
  test('lists, reloads, titles, meters and deletes the chats of two users', { timeout: 240_000 }, async () => {
    const [database, browser] = [await startPostgres(), await launch()];
    onTestFinished(() => Promise.all([browser.close(), database.stop()]));
    const model = await modelServer({ respond: ({ messages }) => `Answer ${(messages.length + 1) / 2}.` });
    const env = { DATABASE_URL: database.url, MODEL_URL: model.providerConfig.baseUrl, MODEL: 'test' };
    const origin = await serverless(installed(), env);
    async function signIn(user) {
      const page = await (await browser.newContext()).newPage();
      page.setDefaultTimeout(60_000);
      await page.goto(`${origin}/as/${user}`);
      return page;
    }
    async function say(page, text, calls) {
      await page.getByLabel('Message').fill(text);
      await page.keyboard.press('Enter');
      await page.getByText(` ${calls} calls`).waitFor();
    }
    const titles = (page) => page.locator('nav p a').allInnerTexts();
    const ids = (page) => page.locator('main p').evaluateAll((all) => all.map(({ id }) => id));

    const [ada, bob] = [await signIn('ada'), await signIn('bob')];
    await say(ada, 'A week in <b>Lisbon</b>', 1);
    await say(ada, 'And Porto?', 2);
    await shows(ada.locator('footer'), `${model.requests.at(-1).promptTokens} tokens in the context`);
    const [address, before] = [ada.url(), await ids(ada)];
    await ada.reload();
    await ada.getByText(' 2 calls').waitFor();
    await shows(
      ada.locator('main'),
      /<b>Lisbon<\/b>\s+assistant: Answer 1\.\s+user: And Porto\?\s+assistant: Answer 2\./,
    );
    expect(await ids(ada)).toEqual(before);

    await bob.goto(address);
    await say(bob, 'A day in Faro', 1);
    await shows(bob.locator('main'), /^user: A day in Faro\s+assistant: Answer 1\.$/);
    await ada.getByRole('link', { name: 'New chat' }).click();
    await ada.getByText(' 0 calls').waitFor();
    await say(ada, 'Trains', 1);
    expect([await titles(ada), await titles(bob)]).toEqual([['Trains', 'A week in <b>Lisbon</b>'], ['A day in Faro']]);

    await ada.getByRole('button', { name: 'Delete' }).last().click();
    await ada.getByRole('link', { name: 'Lisbon' }).waitFor({ state: 'detached' });
    await Promise.all([ada.goto(address), bob.reload()]);
    await Promise.all([ada.getByText(' 0 calls').waitFor(), bob.getByText(' 1 calls').waitFor()]);
    expect([await ids(ada), await titles(ada), (await ids(bob)).length]).toEqual([[], ['Trains'], 2]);
  });
});
