import { once } from 'node:events';
import { createServer } from 'node:http';
import { defineChannel, parseMarkdown } from '@threadkeep/library/channel';
import { z } from '@threadkeep/sdk';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { boot, plugin, promptText, until } from '../support/kernel.js';
import { serve } from './telegram-support.js';

/** A channel whose platform is this test. */
async function bootChannel({ platform, definition, settings, plugins = [], ...options } = {}) {
  const line = { sent: [] };
  const channel = defineChannel({
    id: 'door',
    limits: { textLength: 100 },
    connect: () => ({
      listen: ({ receive }) => (line.receive = receive),
      send: (_, { text }) => void line.sent.push(text),
      ...platform,
    }),
    ...definition,
  });
  const config = { channels: { door: { dmPolicy: 'open', ...settings } } };
  const app = await boot({
    config,
    extra: [channel, ...plugins],
    without: ['memory-flush', 'gateway', 'recall'],
    ...options,
  });
  await app.kernel.serve();
  let events = 0;
  async function tell(event) {
    await until(() => expect(line.receive).toBeDefined());
    await line.receive({ id: String(++events), senderId: 'ada', text: 'hi', ...event });
    await app.kernel.idle();
    return line.sent.splice(0);
  }
  return { ...app, line, tell };
}

const MARKS = [
  '*',
  '**',
  '_',
  '__',
  '`',
  '```',
  '```js\n',
  '\n```\n',
  '~~',
  '~~~',
  '# ',
  '> ',
  '- ',
  '|',
  '|-|\n',
  '[',
  ']',
  '(',
  ')',
  '\\',
];
const WORDS = [
  'a',
  'word',
  ' ',
  ' ',
  '\n',
  '\n\n',
  '\r\n',
  '😀',
  '👩‍👩‍👧',
  '字',
  '<b>',
  '&amp;',
  '@ada_l',
  '](https://a.example/x)',
  '](tg://user?id=1)',
  '\ud83d',
];
const markdown = (maxLength) =>
  fc.array(fc.constantFrom(...MARKS, ...WORDS), { maxLength, size: 'max' }).map((parts) => parts.join(''));
const withoutMarkup = (text) => [...text.toWellFormed().replace(/[\s*_`~#>[\]()\u2060]/g, '')].sort().join('');

describe('a model’s text stays text', () => {
  test.each([
    '2*3*4 and 2 ** 3 ** 4',
    '(a+b)**2 + (c+d)**(1/2)',
    'match **/a,**/b or *foo.*',
    '__init__ and snake_case_name',
    'rm *.ts *.js src/**/a/**',
    'Vec<T> &amp; C:\\_x\\*',
    '**open',
    '[a](tg://user?id=1) ![b](https://c.example)',
    '- [ ] one\n  * two',
    'https://a.example/_b_/c',
    '```not code but words\nx',
    '#tag >8 ~5~',
    '``` ```',
  ])('%j is not taken for markup', (text) => expect(parseMarkdown(text)).toEqual({ text, spans: [] }));

  test('markup becomes spans', () => {
    const { text, spans } = parseMarkdown(
      '# A\n😀 **b *c* d** [e](https://f.example/(g))\n> ~~h~~\n```js\n**i**\n```\n|j|\n|-|',
    );
    expect(
      spans.map(({ type, offset, length, url, language }) =>
        [type, text.slice(offset, offset + length), url ?? language].join(),
      ),
    ).toEqual([
      'bold,A,',
      'bold,b c d,',
      'italic,c,',
      'link,e,https://f.example/(g)',
      'quote,h,',
      'strikethrough,h,',
      'pre,**i**,js',
      'pre,|j|\n|-|,',
    ]);
  });

  test.each(['**/new**', '*This is a note.*', '**All `*.ts` files**', '中文**粗体**文本'])(
    '%j is formatted',
    (text) => {
      expect(parseMarkdown(text).text).toBe(text.replace(/\*+(?!\.ts)|`/g, ''));
    },
  );

  test('only paired marks go: all else is in the text, an address or a language', () => {
    const property = fc.property(markdown(40), (source) => {
      const { text, spans } = parseMarkdown(source);
      expect(withoutMarkup(text + spans.map(({ url, language }) => url ?? language).join(''))).toBe(
        withoutMarkup(source),
      );
      expect(spans.length > 0 || text === source).toBe(true);
      expect(spans.filter(({ offset, length }) => length <= 0 || offset + length > text.length)).toEqual([]);
    });
    fc.assert(property, { seed: 16, numRuns: 3000 });
  });

  test('on Telegram, no Markdown loses a reply or a character, or notifies anyone', async () => {
    const answers = [
      ...fc.sample(markdown(30), { seed: 16, numRuns: 60 }),
      ...fc.sample(markdown(4000), { seed: 16, numRuns: 4 }),
    ];
    const app = await serve({ script: answers.map((answer) => `Go ${answer}`) });
    const sent = await app.tell(...answers.map(() => ({ from: 111, chat: -5, text: 'go' })));
    const count = (texts) => texts.join('').match(/Go|word|😀|字|<b|&amp;|ada_l|\\/g).length;
    expect([app.bot.rejections, app.bot.notified, app.logs]).toEqual([[], [], []]);
    const languages = app.bot.sent.flatMap(({ entities = [] }) => entities.map(({ language }) => language ?? ''));
    expect(count([...sent.map(([, , text]) => `${text} `), ...languages])).toBe(
      count(answers.map((answer) => `Go ${answer} `)),
    );
  });
});

describe('splitting', () => {
  const piecesOf = async (answer) => (await bootChannel({ script: () => answer })).tell();

  test('keeps a code block whole if it fits, and otherwise closes and reopens it', async () => {
    const short = `\`\`\`js\n${'a();\n\n'.repeat(10)}\`\`\`\n`;
    expect(await piecesOf(`${'Read this. '.repeat(6)}\n${short}Done.`)).toEqual([
      expect.stringMatching(/^Read/),
      `${short}Done.`,
    ]);
    const pieces = await piecesOf(`\`\`\`js\n${'a();\n'.repeat(50)}\`\`\``);
    expect(pieces.filter((piece) => !/^```js\n(a\(\);\n)+```\n$/.test(piece))).toEqual([]);
    expect(pieces.join('').match(/a\(\)/g)).toHaveLength(50);
  });

  test('starts no piece with a mark from the middle of a line', async () => {
    const pieces = await piecesOf(`${'ab '.repeat(33)}# of items`);
    expect(pieces.at(-1)).toBe('ab # of items');
  });

  test('gives pieces that fit, hold all of the text in order, and part no emoji', async () => {
    const { split } = (await bootChannel()).kernel.registered('channels').get('door');
    const property = fc.property(markdown(300), (source) => {
      const pieces = split(source);
      expect(
        pieces.filter((piece) => piece.length > 100 || !piece.isWellFormed() || /^\u200d|\u200d$/.test(piece)),
      ).toEqual([]);
      // Fences may have been added, and nothing else.
      const sent = pieces.join('').replace(/\s/g, '');
      let at = 0;
      for (const char of source.toWellFormed().replace(/[\s`~]/g, '')) at = sent.indexOf(char, at) + 1 || Number.NaN;
      expect(at).not.toBeNaN();
    });
    fc.assert(property, { seed: 16, numRuns: 500 });
  });
});

test('a download comes only from the platform’s hosts and within the limit, and its token goes nowhere else', async () => {
  const hits = [];
  async function listen(handle) {
    const server = createServer(handle);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}`;
  }
  const other = await listen((request, response) => (hits.push(request.url), response.end('theirs')));
  const own = await listen(({ url }, response) => {
    const location = { '/away': other, '/moved': '/file' }[url];
    if (location) response.writeHead(302, { location }).end();
    else if (url === '/login') response.writeHead(200, { 'content-type': 'text/html' }).end('theirs');
    else response.end(url === '/big' ? 'x'.repeat(2 ** 21) : 'ours');
  });
  const app = await bootChannel({ platform: { fileOrigins: [own] }, settings: { mediaMaxMb: 1 } });
  const urls = [`${own}/moved`, other, `${own}/away`, `${own}@${other.slice(7)}`, `${own}/big`, `${own}/login`];
  const attachments = urls.map((url) => ({
    kind: 'file',
    mimeType: 'text/plain',
    size: 1,
    locate: () => ({ url, headers: { authorization: 'key' } }),
  }));
  await app.tell({ attachments });
  expect([hits, promptText(app.requests[0]).match(/ours|theirs|stored elsewhere|too large|may not read/g)]).toEqual([
    [],
    ['ours', 'stored elsewhere', 'stored elsewhere', 'stored elsewhere', 'too large', 'may not read'],
  ]);
});

test('redaction leaves the addresses and ids that a reply and a burst need', async () => {
  const redact = (text) => text.replace(/\d{9,}|\S+@\S+/g, '[removed]');
  const redactor = plugin('redactor', (api) => api.on('beforeStore', ({ texts }) => ({ texts: texts.map(redact) })));
  const raws = [];
  const send = ({ raw }) => void raws.push(raw);
  const app = await bootChannel({ platform: { send }, settings: { debounceMs: 400 }, plugins: [redactor] });
  const raw = { replyAddress: 'ada@example.com', topic: 5_111_222_333, channel: '1234567890123' };
  await until(() => expect(app.line.receive).toBeDefined());
  for (const id of ['1000000000001', '1000000000002'])
    await app.line.receive({ id, senderId: 'ada', text: `Card ${id}`, raw });
  await until(() => expect(raws).toEqual([raw]));
  expect(app.requests.map(promptText)).toEqual([expect.stringMatching(/Card \[removed\][^]*Card \[removed\]/)]);
});

test('an author’s mistakes are named: a malformed event, a missing setting, and a token in an error', async () => {
  const send = () => Promise.reject(new Error('POST /bot-s3cret-token/send failed'));
  const app = await bootChannel({ platform: { send, secrets: ['s3cret', 's3cret-token'] } });
  await until(() => expect(app.line.receive).toBeDefined());
  await app.line.receive({ id: '1', senderId: 7, text: 'hi' });
  await app.line.receive({ id: '2', senderId: 'ada', text: 'hi', groupId: 'g' });
  await app.line.receive({ id: '3', senderId: 'ada', text: 'hi', threadId: null });
  await until(() =>
    expect(app.logs).toEqual(
      [/event\.senderId/, /groupId/, /bot-\[redacted\]\/send/].map((log) => expect.stringMatching(log)),
    ),
  );
  await expect(bootChannel({ definition: { settings: { url: z.url() } } })).rejects.toThrow('Set channels.door.url');
});

test('a listener that fails is started again, after its first try has been told to stop', async () => {
  const signals = [];
  const listen = ({ signal }) => (signals.push(signal) === 1 ? Promise.reject(new Error('no route')) : undefined);
  const app = await bootChannel({ platform: { listen } });
  await until(() => expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]));
  await app.kernel.close();
  expect([signals[1].aborted, app.logs]).toEqual([true, ['door: no route']]);
});
