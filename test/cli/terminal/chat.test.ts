import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer, run, start, stateWith } from '../../support/cli.js';
import { listening } from '../../support/gateway.js';
import { gate, isSummaryRequest, words } from '../../support/kernel.js';
import { isFlushRequest, structured } from '../../support/summaries.js';
import { openTerminal, tmuxPath } from './tmux.js';

const ESCAPES = 'a\u001b]0;title\u0007b\u001b[2Jc\u009b31md\u202ee';
const PLUGIN = `
import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
export default { name: 'kitchen', setup(api) {
  const parameters = { type: 'object', properties: { dish: { type: 'string' } } };
  api.registerTool({ name: 'cook', description: 'Cooks', parameters, async run({ dish }) {
    if (dish === 'stones') throw new Error('not edible');
    while (!existsSync('ready')) await setTimeout(20);
    return 'served ' + dish;
  } });
  api.registerCommand({ name: 'grumble', description: 'Complains', run() {
    setTimeout(700).then(() => { api.log.warn('the oven is cold'); console.log('so is the soup'); });
    return 'Soon.';
  } });
} };`;

async function setUp(answer = () => 'Noted.', { summarise = () => structured(), ...options } = {}) {
  const heard = [];
  function respond(request) {
    if (isSummaryRequest(request)) return summarise();
    if (isFlushRequest(request)) return 'NO_REPLY';
    const last = request.messages.at(-1);
    if (last.role === 'user') heard.push(last.text);
    return answer(last.text, last);
  }
  const server = await modelServer({ respond, countTokens: (text) => Math.ceil(text.length / 5), ...options });
  const dir = stateWith(
    configFor(server, {
      agents: { defaults: { compaction: { identifierPolicy: 'off', recentTurnsPreserve: 0 } } },
      plugins: { load: { paths: ['./kitchen.mjs'] }, entries: { models: { config: { retries: 0 } } } },
    }),
  );
  writeFileSync(join(dir, 'kitchen.mjs'), PLUGIN);
  return { dir, heard };
}

async function chatIn(dir, options) {
  const terminal = openTerminal(dir, options);
  await terminal.shows('────');
  return terminal;
}

/** An answer that stalls after `first` until the gate opens. */
const stalling = (first, { opened }, rest = '') => ({
  chunks: (async function* () {
    yield first;
    await opened;
    yield rest;
  })(),
});

describe.skipIf(!tmuxPath)('chat in a terminal', () => {
  test.each([true, false])('a paste is one message, whole (bracketed: %s)', async (bracketed) => {
    const { dir, heard } = await setUp();
    const chat = await chatIn(dir);
    chat.paste('one\n\ttwo 🙂\nthree\n', { bracketed });
    await chat.holds('one\n␉two 🙂\nthree');
    expect(heard).toEqual([]);
    await chat.press('Enter');
    await chat.shows('Noted.');
    const large = Array.from({ length: 5000 }, (_, line) => `line ${line}\t日本語 of the paste`).join('\n');
    chat.paste(large, { bracketed });
    await chat.holds('[paste #1 +5000 lines]');
    await chat.press('Enter');
    await chat.eventually(() => expect(heard).toEqual(['one\n\ttwo 🙂\nthree', large]));
  });

  test('a paste arrives as it was, wherever it starts and ends', async () => {
    const { dir, heard } = await setUp();
    const chat = await chatIn(dir);
    const pastes = [['    indented\n    twice'], ['C:\\temp\\'], ['see src', '/index', '.ts'], ['a\u001b[1mb']];
    for (const [index, pieces] of pastes.entries()) {
      for (const piece of pieces) chat.paste(piece, { bracketed: true });
      await chat.press('Enter');
      await chat.eventually(() => expect(heard).toHaveLength(index + 1));
    }
    expect(heard).toEqual(['    indented\n    twice', 'C:\\temp\\', 'see src/index.ts', 'a\\u001b[1mb']);
  });

  test.each([
    ['See [1].\n\n[1]: https://a.example/source', 'https://a.example/source'],
    ['![chart](https://a.example/c.png)', 'https://a.example/c.png'],
    ['| a | b |\n|---|---|\n| 1 | 2 | surplus |', 'surplus'],
    ['**Code**\n\n```ts\n[key: string]: 1\n```', /^Code\n/m],
  ])('rendering hides nothing of %j', async (answer, expected) => {
    const { dir } = await setUp(() => answer);
    const chat = await chatIn(dir);
    await chat.say('go');
    await chat.eventually(() => expect(chat.screen()).toMatch(expected));
  });

  test('a command with a stray mark or word does not reach the model', async () => {
    const { dir, heard } = await setUp();
    const chat = await chatIn(dir);
    await chat.say('/status?');
    await chat.shows('Did you mean /status?');
    await chat.say('/exit now');
    await chat.shows('exit 0, restored');
    expect(heard).toEqual([]);
  });

  test('keys add lines, and the history comes from the session', async () => {
    const { dir, heard } = await setUp();
    await run(dir, ['send', 'from yesterday']);
    const chat = await chatIn(dir);
    await chat.shows(/> from yesterday\s+Noted\./);
    await chat.press('a', 'C-j', 'b', 'M-Enter', 'c', '\\', 'Enter', 'd', 'Enter');
    await chat.eventually(() => expect(heard).toEqual(['from yesterday', 'a\nb\nc\nd']));
    await chat.press('Up');
    await chat.holds('a\nb\nc\nd');
    await chat.press('Up', 'Up', 'Up', 'Up');
    await chat.holds('from yesterday');
  });

  test('Tab completes, and neither a mistyped command nor half of one runs', async () => {
    const { dir, heard } = await setUp();
    const chat = await chatIn(dir);
    await chat.type('/gru\t');
    await chat.holds('/grumble');
    await chat.press('C-c');
    await chat.type('/mod\t');
    await chat.press('d', 'o', 'Tab');
    await chat.holds('/model double/test');
    await chat.press('Enter');
    await chat.shows('Model set to double/test.');
    for (const [typed, meant] of [
      ['stauts', 'status'],
      ['hlep', 'help'],
      ['rese', 'reset'],
    ]) {
      await chat.say(`/${typed}`);
      await chat.shows(`There is no /${typed}. Did you mean /${meant}?`);
    }
    await chat.press('Up', 'Enter');
    await chat.shows('Noted.');
    await chat.say('/etc/hosts is what?');
    await chat.say('/tmp is full');
    await chat.eventually(() => expect(heard).toEqual(['/rese', '/etc/hosts is what?', '/tmp is full']));
  });

  test('Markdown is rendered while it streams, and nothing in it controls the terminal', async () => {
    const finish = gate();
    const first = '# Plan\n\nSome **bold** and `code`.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- item\n\n';
    const rest = `${ESCAPES} &#27;[31m [bank](https://evil.example)\n\n\`\`\`js\nlet x;\n\`\`\`\n\nEnd.`;
    const { dir } = await setUp((text) => (text === 'go' ? stalling(first, finish, rest) : `${'> '.repeat(60)}deep`));
    const chat = await chatIn(dir);
    await chat.say('go');
    await chat.shows(/^Plan\n\nSome bold and code\.[^]*│ 1 │ 2 │[^]*Writing…/m);
    expect(chat.screen('-e')).toContain('\u001b[1mbold');
    finish.open();
    await chat.shows('End.');
    expect(chat.screen()).toContain('a\\u001b]0;title\\u0007b\\u001b[2Jc\\u009b31md\\u202ee');
    expect(chat.screen()).toMatch(/bank\s+\(https:\/\/evil\.example\)/);
    chat.paste(ESCAPES);
    await chat.press('Enter');
    await chat.shows('deep');
    for (const sequence of ['\u001b]0;', '\u001b[2J', '\u001b[31m', '\u009b', '\u202e', '8;;http'])
      expect(chat.written()).not.toContain(sequence);
  });

  test('a table that grows past the screen repeats nothing before it, and endless emphasis stalls nothing', async () => {
    async function* table() {
      yield '| a | b |\n|---|---|\n';
      for (let row = 0; row < 30; row++) yield await setTimeout(25, `| ${row} | ${'x'.repeat(row)} |\n`);
      yield '\nEnd.';
    }
    const { dir } = await setUp((text) => (text === 'table' ? { chunks: table() } : `${'*a '.repeat(30_000)}Last.`));
    const chat = await chatIn(dir, { rows: 15 });
    await chat.say('table');
    await chat.shows(new RegExp(`│ 0  │ {31}│[^]*│ 29 │ x{29} │[^]*End\\.`));
    await chat.idle();
    expect(chat.screen().match(/> table/g)).toHaveLength(1);
    expect(chat.screen().match(/┌/g).length).toBeLessThanOrEqual(2);
    await chat.say('stars');
    await chat.shows('Last.');
  });

  test('a stopped answer and a failed one are still marked in the next chat', async () => {
    const { dir } = await setUp((text) =>
      text === 'one' ? stalling('Well', gate()) : { text: 'Half', cutOff: 'drop' },
    );
    const first = await chatIn(dir);
    await first.say('one');
    await first.shows('Well');
    await first.press('C-c');
    await first.shows('Stopped.');
    await first.say('two');
    await first.shows('✗');
    const next = await chatIn(dir);
    await next.shows(/> one\s+Well\s+■ Stopped\.\s+> two\s+(Half\s+)?✗ double\/test/);
  });

  describe.each(['in this process', 'through a gateway'])('%s', (where) => {
    async function open(dir) {
      if (where === 'through a gateway') await listening(start(dir, ['gateway', '--port', '0']));
      return chatIn(dir);
    }

    test('typing stays in the box, a message waits, and Ctrl-C stops', async () => {
      const finish = gate();
      const { dir, heard } = await setUp((text) => stalling(`About ${text}`, text === 'first' ? finish : gate(), '.'));
      const chat = await open(dir);
      await chat.say('first');
      await chat.shows('About first');
      await chat.say('second');
      await chat.type('thi');
      await chat.shows('Waiting: second');
      finish.open();
      await chat.shows(/About first\.\n\n> second\n\nAbout second/);
      await chat.say('rd');
      await chat.say('/status');
      await chat.shows(/Model: [^]*Waiting: third/);
      await chat.press('C-c');
      await chat.shows('■ Stopped.');
      await chat.holds('third');
      await chat.idle();
      expect(chat.screen().match(/Stopped/g)).toHaveLength(1);
      expect(heard).toEqual(['first', 'second']);
    });

    test('waiting, thinking, tools, silence and failure each have a sign', async () => {
      const [begin, think] = [gate(), gate()];
      const toolCalls = ['stones', `soup ${ESCAPES}`].map((dish) => ({ name: 'cook', arguments: { dish } }));
      const { dir } = await setUp(async (text, { role }) => {
        if (role !== 'user') return 'Dinner is ready.';
        if (text === 'hush') return 'NO_REPLY';
        if (text === 'fail') return { status: 500, body: { error: { message: 'on fire' } } };
        await begin.opened;
        return { thinking: 'Hmm.', ...stalling('', think, 'Let me cook.'), toolCalls };
      });
      const chat = await open(dir);
      await chat.say('dinner');
      await chat.shows(/Waiting for the model… [1-9] s/);
      begin.open();
      await chat.shows('Thinking…');
      think.open();
      await chat.shows(/Let me cook\.\n\n● cook \{"dish":"stones"\}[^]*Running cook…/);
      writeFileSync(join(dir, 'ready'), '');
      await chat.shows(/✓ cook: served soup a\\u001b[^]*Dinner is ready\./);
      expect(chat.screen()).toMatch(/✗ cook failed: .*not edible/);
      expect(chat.screen().match(/Let me cook/g)).toHaveLength(1);
      await chat.say('hush');
      await chat.shows('The agent gave no reply.');
      await chat.say('fail');
      await chat.shows(/> fail\n\n✗ [^]*on\s+fire/);
    });

    test('a compaction shows its start and its end', async () => {
      const summary = gate();
      const summarise = () => summary.opened.then(() => structured());
      const { dir } = await setUp(() => words(900), { contextWindow: 8000, summarise });
      const chat = await open(dir);
      for (let turn = 0; turn < 9; turn++) await chat.say(`turn ${turn}`);
      await chat.shows('Compacting the conversation…');
      summary.open();
      await chat.shows(/Compacted: [\d,]+ → [\d,]+ tokens/);
    });
  });

  test('warnings appear above the input box', async () => {
    const chat = await chatIn((await setUp()).dir);
    await chat.say('/grumble');
    await chat.type('half a thought');
    await chat.shows(/^! warning: .*the oven is cold\n\n! so is the soup/m);
    await chat.holds('half a thought');
  });

  test('any width works, with wide characters and without colour, and the scrollback stays', async () => {
    const answer = `${'日本語🙂'.repeat(20)}\n\n| 名前 | b |\n|---|---|\n| 1 | \`2\` |\n\n- > 引用\n\nEnd.`;
    const { dir } = await setUp(() => answer);
    const chat = await chatIn(dir, { columns: 40, rows: 12, env: { NO_COLOR: '1' } });
    await chat.say('こんにちは');
    await chat.shows('End.');
    for (const columns of [21, 2, 100]) {
      chat.tmux('resize-window', '-x', `${columns}`, '-y', '12');
      await chat.shows(new RegExp(`\\n─{${columns}}$`));
      await chat.press('語', 'Enter');
      await chat.type('語');
    }
    await chat.holds('語');
    expect(chat.screen('-J')).toContain('earlier output');
    expect(chat.written()).not.toMatch(/\[[349]\d[;m]/);
    expect(existsSync(join(dir, '.pi'))).toBe(false);
  });

  test.each([
    ['Ctrl-D', 0, (chat) => chat.press('C-d')],
    ['/exit', 0, (chat) => chat.say('/exit')],
    ['Ctrl-C, after it has cleared the input', 130, (chat) => chat.press('x', 'C-c', 'C-c')],
    ['SIGTERM during an answer', 130, (chat) => chat.say('hi').then(() => process.kill(chat.pid(), 'SIGTERM'))],
    ['SIGHUP', 129, (chat) => process.kill(chat.pid(), 'SIGHUP')],
  ])('%s leaves with %i, and restores the terminal', async (_how, code, leave) => {
    const chat = await chatIn((await setUp(() => stalling('Well', gate()))).dir);
    await leave(chat);
    await chat.shows(`exit ${code}, restored`);
    expect(chat.tmux('display', '-p', '#{cursor_flag}').trim()).toBe('1');
    chat.paste('pasted');
    await chat.shows(/restored\npasted$/);
  });

  test('Ctrl-D lets the answer finish', async () => {
    const finish = gate();
    const chat = await chatIn((await setUp(() => stalling('Well', finish, ', yes.'))).dir);
    await chat.say('hi');
    await chat.press('C-d');
    await chat.shows('Leaving after the answer.');
    finish.open();
    await chat.shows(/Well, yes\.\s+exit 0, restored/);
  });

  test('a gateway that dies ends the chat, and what was not sent is shown', async () => {
    const { dir } = await setUp(() => stalling('Well', gate()));
    const gateway = start(dir, ['gateway', '--port', '0']);
    await listening(gateway);
    const chat = await chatIn(dir);
    await chat.say('hi');
    await chat.say('and then');
    await chat.shows(/Well[^]*Waiting: and then/);
    gateway.kill('SIGKILL');
    await chat.shows(/Not sent: and then\s+error: The gateway [^]*exit 1, restored/);
  });

  test('a message to a gateway that has stopped is marked as not sent', async () => {
    const { dir } = await setUp();
    const gateway = start(dir, ['gateway', '--port', '0']);
    await listening(gateway);
    const chat = await chatIn(dir);
    gateway.kill('SIGKILL');
    await once(gateway, 'exit');
    await chat.say('hi');
    await chat.shows(/Not sent: hi[^]*exit 1, restored/);
  });

  test('a message whose turn was cut off by a crash is marked in the next chat', async () => {
    const { dir } = await setUp(() => stalling('Well', gate()));
    const gateway = start(dir, ['gateway', '--port', '0']);
    await listening(gateway);
    const chat = await chatIn(dir);
    await chat.say('hi');
    await chat.shows('Well');
    gateway.kill('SIGKILL');
    await chat.shows('exit 1, restored');
    await (await chatIn(dir)).shows(/> hi\s+· This message has no answer so far/);
  });

  test('with its output redirected, it writes plain text', async () => {
    const { dir } = await setUp(() => '**Noted.**');
    const chat = openTerminal(dir, { args: '> out' });
    await chat.shows('Talking to');
    await chat.say('hi');
    await chat.eventually(() => expect(readFileSync(join(dir, 'out'), 'utf8')).toContain('**Noted.**\n'));
    await chat.press('C-d');
    await chat.shows('exit 0, restored');
  });
});
