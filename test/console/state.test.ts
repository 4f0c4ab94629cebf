import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { json } from '../support/cli.js';
import { TOKEN } from '../support/gateway.js';
import { gate, until, words } from '../support/kernel.js';
import { browserPath, confirm, isInSight, look, OTHER_NAME, shows } from './browser.js';
import { gateway, say, useBrowser } from './support.js';

async function* halves(held) {
  yield 'First half, ';
  yield await held.then(() => 'second half.');
}

describe.skipIf(!browserPath)('the console shows the gateway’s state', () => {
  const open = useBrowser();

  test('a running turn in every tab, whoever started it, with each text once', async () => {
    const held = gate();
    const { client, linkTo } = await gateway((_text, { messages }) =>
      messages.at(-1).role === 'tool'
        ? { chunks: halves(held.opened) }
        : { text: 'Let me look.', toolCalls: [{ name: 'list' }] },
    );
    void client.call('message.send', { text: 'What is there?' });
    const page = await open(linkTo('session/main'));
    const conversation = page.getByRole('region', { name: 'Conversation' });
    await shows(conversation, /is writing…\s+First half,/);
    await page.reload();
    await shows(conversation, /is writing…\s+First half,/);
    expect((await conversation.innerText()).split('Let me look.')).toHaveLength(2);
    await page.getByRole('button', { name: 'Stop' }).waitFor();
    await say(page, 'And then?');
    await shows(page.locator('.unfinished'), /Waiting[^]*And then\?/);
    await look(page, 'running');
    held.open();
    await page.getByRole('button', { name: 'Stop' }).waitFor({ state: 'detached' });
    await until(async () => expect((await conversation.innerText()).split('First half, second half.')).toHaveLength(3));
  });

  test('a failure after a reload, and a dead letter that can be retried or dropped', async () => {
    let answer = { status: 503, body: 'overloaded' };
    const { linkTo } = await gateway(() => answer);
    const page = await open(linkTo('session/main'));
    await say(page, 'Hello');
    await shows(page.locator('.unfinished'), /Waiting to try again[^]*overloaded/);
    answer = { status: 402, body: 'out of credit' };
    await say(page, 'Anyone?');
    await page.reload();
    await until(async () => expect(await page.locator('.item.failed').count()).toBe(2));
    await shows(page.locator('.item.failed'), 'out of credit');
    await look(page, 'failed');
    await page.getByRole('link', { name: 'Inbox 2' }).click();
    await shows(page.locator('main'), /given up[^]*Hello[^]*Anyone/);
    await look(page, 'inbox');
    await confirm(page, 'Drop', page.locator('.unfinished').last());
    await until(async () => expect(await page.locator('.unfinished').count()).toBe(1));
    answer = 'Back again.';
    await page.getByRole('button', { name: 'Retry' }).click();
    await shows(page.locator('main'), 'Every message has been dealt with');
    await page.goBack();
    await shows(page.locator('.item.assistant'), 'Back again.');
  });

  test('the model’s view is the request that the model gets, and what it does not get is marked; by keyboard', async () => {
    const { dir, client, server, linkTo } = await gateway((text) =>
      text === 'Go on' ? { chunks: halves(new Promise(() => {})) } : 'Noted.',
    );
    mkdirSync(join(dir, 'workspace'), { recursive: true });
    writeFileSync(join(dir, 'workspace/SOUL.md'), 'Be **dry**.');
    const page = await open(linkTo('session/main'));
    const box = page.getByLabel('Message', { exact: true });
    await box.waitFor();
    while (!(await box.evaluate((element) => element.matches(':focus')))) await page.keyboard.press('Tab');
    await page.keyboard.type('Hello\n/status\n');
    await shows(page.locator('.answer'), 'agent:main:main');
    await page.keyboard.type('Go on\n');
    await shows(page.locator('.running'), 'First half');
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
    await shows(page.locator('.item.assistant'), /Stopped; the model is not shown it\s+First half/);
    await client.call('chat.inject', { sessionKey: 'main', message: 'A private note' });
    await shows(page.locator('.item.assistant'), /Note; the model is not shown it\s+A private note/);
    await client.chat('main', 'Never mind');

    await page.getByRole('link', { name: 'Model’s view' }).click();
    await shows(page.locator('main'), 'Be **dry**.');
    const texts = await page.locator('.verbatim').allInnerTexts();
    const tools = await page.locator('.call b').allInnerTexts();
    await look(page, 'model');
    await client.chat('main', 'Next');
    const { messages, tools: sent } = server.requests.at(-1).body;
    const asText = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join('\n') : content);
    expect(texts).toEqual(messages.slice(0, -1).map(asText));
    expect(tools).toEqual(sent.map((tool) => tool.function.name));
  });

  test('a message whose acknowledgement is lost is taken once', async () => {
    const { client, linkTo } = await gateway();
    const page = await open(linkTo('plugins'));
    let isCut = false;
    await page.routeWebSocket(/./, (socket) => {
      const server = socket.connectToServer();
      server.onMessage((frame) => {
        if (isCut || !frame.includes('"status":"started"')) return socket.send(frame);
        isCut = true;
        return void socket.close();
      });
    });
    await page.goto(linkTo('session/main'));
    await page.reload();
    await say(page, 'Only once');
    await shows(page.getByRole('alert'), 'does not answer');
    await page.keyboard.press('Enter');
    await shows(page.locator('.item.assistant'), 'Noted.');
    await page.locator('.unfinished').waitFor({ state: 'detached' });
    expect((await client.call('sessions.get', { key: 'main' })).messages.map(({ role }) => role)).toEqual([
      'user',
      'assistant',
    ]);
  });

  test('an outage is a banner over the last content, and what is sent meanwhile goes out after it', async () => {
    const { client, child, server, linkTo, stop, restart } = await gateway();
    await client.chat('main', 'Before');
    const page = await open(linkTo('session/main'));
    await shows(page.locator('.item.user'), 'Before');
    onTestFinished(() => void child.kill('SIGCONT'));
    child.kill('SIGSTOP');
    await say(page, 'While frozen');
    await page.keyboard.type('Typed on');
    await shows(page.getByRole('alert'), 'connected but does not answer');
    child.kill('SIGCONT');
    await page.getByRole('alert').waitFor({ state: 'detached' });
    await shows(page.locator('.item.user'), 'While frozen');
    expect(await page.getByLabel('Message', { exact: true }).inputValue()).toBe('Typed on');

    await stop('SIGTERM');
    await say(page, 'While down');
    await shows(page.getByRole('alert'), 'does not answer');
    expect([await isInSight(page.getByRole('alert')), await page.locator('.problem').count()]).toEqual([true, 0]);
    await shows(page.locator('.conversation'), /Before[^]*Sending[^]*While down/);
    await look(page, 'outage');
    await page.getByRole('link', { name: 'Inbox' }).click();
    await restart();
    await until(() => expect(server.requests.at(-1).messages.at(-1).text).toBe('While down'));
    await page.getByRole('alert').waitFor({ state: 'detached' });
  });

  test('after a reload, a compaction that is running or has failed, messages that were stopped, and a reset that is due', async () => {
    const held = gate();
    const config = { session: { reset: { mode: 'idle', idleMinutes: 1 } } };
    const summarise = () => held.opened.then(() => ({ status: 402, body: 'out of credit' }));
    const prepare = (dir) => {
      mkdirSync(join(dir, 'agents/main/sessions'), { recursive: true });
      writeFileSync(
        join(dir, 'agents/main/sessions/sessions.json'),
        JSON.stringify({ 'agent:main:old': { sessionId: 'old', updatedAt: 1, sessionStartedAt: 1 } }),
      );
    };
    const { client, linkTo } = await gateway((text) => (text === 'Slow' ? new Promise(() => {}) : 'Noted.'), {
      config,
      summarise,
      prepare,
    });
    await client.chat('main', words(2000));
    const page = await open(linkTo('session/main'));
    for (const text of ['Slow', 'Behind it']) await say(page, text);
    await shows(page.locator('.unfinished'), /Waiting[^]*Behind it/);
    await page.getByRole('button', { name: 'Stop' }).click();
    await confirm(page, 'Compact');
    await page.reload();
    await shows(page.locator('.item.user'), /Stopped before an answer\s+Slow[^]*Stopped before an answer\s+Behind it/);
    await shows(page.locator('.running'), 'Writing a summary');
    held.open();
    await shows(page.locator('.item.failed'), /compaction failed[^]*out of credit/);
    await page.goto(linkTo('session/old?view=model'));
    await shows(page.locator('.notice'), 'has expired');
  });

  test('it asks for the token, and says why it cannot connect or find a session', async () => {
    const { dir, child, link } = await gateway();
    expect(child.log).not.toContain(TOKEN);
    const page = await open(/The console is at (\S+)/.exec(child.log)[1]);
    await until(async () => expect(await page.evaluate('document.activeElement.type')).toBe('password'));
    await page.keyboard.type('wrong\n');
    await shows(page.getByRole('alert'), 'refused that token');
    await look(page, 'sign-in');
    await page.getByLabel('Token').fill(TOKEN);
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'Start the main one' }).click();
    await shows(page.locator('main'), 'starts with its first message');
    await page.evaluate('location.hash = "#/session/..%2Fx"');
    await shows(page.getByRole('alert'), 'may not hold');

    await json(dir, ['send', 'hi', '--session', 'brief']);
    await page.evaluate('location.hash = "#/session/brief"');
    await shows(page.locator('.item.user'), 'hi');
    await json(dir, ['sessions', 'erase', 'brief', '--yes']);
    await shows(page.locator('main'), 'No such session');
    await look(page, 'no-session');
    await shows((await open(link.replace('127.0.0.1', OTHER_NAME))).getByRole('alert'), `${OTHER_NAME}:`);
  });
});
