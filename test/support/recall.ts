import { expect, test } from 'vitest';
import { configFor, modelServer } from './cli.js';
import { boot, MAIN } from './kernel.js';

/** The default plugins with recall, on files unless `storage` is given. */
export async function openRecall({ recall, config = {}, ...options } = {}) {
  const entries = { ...config.plugins?.entries, recall: { config: recall } };
  const app = await boot({
    storage: null,
    without: ['memory-flush'],
    config: { ...config, plugins: { entries } },
    ...options,
  });
  const search = (query, rest) => app.call('sessions.search', { query, ...rest });
  return {
    ...app,
    search,
    texts: async (query, rest) => (await search(query, rest)).hits.map(({ text }) => text),
    /** Stores messages without a turn. */
    store: (texts, key = MAIN) =>
      app.kernel.hold(key, (session) =>
        session.commit({
          rotate: session.row ? undefined : { previous: 'archive' },
          append: texts.map((content) => ({ type: 'message', message: { role: 'user', content, timestamp: 0 } })),
        }),
      ),
  };
}

const TOPICS = [/pet|beagle/, /vehicle|bicycle/, /meal|soup/];
/** Texts about one topic point the same way. */
export const byTopic = (texts) => texts.map((text) => [...TOPICS.map((topic) => (topic.test(text) ? 1 : -0.1)), 0.2]);
export const THINGS = ['Our beagle is called Max.', 'I sold the bicycle.', 'The soup was cold.'];

/** Recall with the real models plugin, and a double that embeds. */
export async function openWithEmbedder({ server: given, embedding, recall, config, ...options } = {}) {
  const server = given ?? (await modelServer({ embed: byTopic }));
  const app = await openRecall({
    script: null,
    config: configFor(server, config),
    recall: { embedding: { model: 'double/embedder', ...embedding }, ...recall },
    ...options,
  });
  return { ...app, server };
}

/** Forms of one word. Each must find every other. */
const FORMS = [
  'миграция миграцию МИГРАЦИЕЙ миграциями',
  'дом дома домами',
  'luz luces',
  '4521 ٤٥٢١ ४५२१',
  'ねこ ネコ',
  'Fahrplan Fahr\u00adplan',
  'день дня дню',
  'отец отца',
  'кошка кошек',
  'зустріч зустрічі зустріччю',
  'Київ Києва',
  'kaufen kaufte gekauft',
  'Haus Häuser Häusern HAUSES',
  'Straße STRASSE Straßen',
  'İstanbul ISTANBUL istanbuldan',
  'ışık IŞIK ışıkları',
  'ev evde evlerimizden',
  'kitap kitabı kitaplarımızdan',
  'λόγος ΛΟΓΟΣ λόγου λόγοι',
  'άνθρωπος ανθρώπους ΑΝΘΡΩΠΩΝ',
  'talo talossa taloissamme',
  'Helsinki Helsingissä',
  'kauppa kaupassa',
  'gyerek gyerekeknek',
  'książka książek książkami',
  'hablar hablo hablaríamos',
  'journal journaux',
  'كتاب الكتاب بالكتاب كِتَابُهَا',
  'مدرسة المدرسة مدرستنا',
  'שולחן השולחן שולחנות',
  'लड़का लड़के लड़कों',
  'घर घरों',
  'வீடு வீடுகள்',
  'სახლი სახლში',
  '학교 학교에서',
  '食べる 食べました',
  'buy bought buying',
].map((line) => line.split(' '));

/** What every index must do alike. `place` gives the options that choose a storage, the same for each start. */
export function indexChecks(place) {
  test('endings and letter case hide no word, and bring in no other', async () => {
    const { store, texts } = await openRecall(place());
    await store([...FORMS.flat(), 'ฉันชอบกินข้าวผัดมาก', 'The Rechnungen are with the company.']);
    for (const forms of FORMS) {
      for (const form of forms) {
        const found = await texts(form);
        expect(found.slice(0, forms.length).toSorted(), form).toEqual(forms.toSorted());
      }
    }
    expect(await texts('ข้าวผัด')).toEqual(['ฉันชอบกินข้าวผัดมาก']);
    expect(await texts('rechnung')).toEqual(['The Rechnungen are with the company.']);
    expect([await texts('compaction'), await texts('молоко')]).toEqual([[], []]);
  });

  test('a query is text, whatever a database would make of it', async () => {
    const { store, texts } = await openRecall(place());
    await store(['the needle\0 \ud800 ½ ﷺ "x" \\', `${'長'.repeat(3000)} ${'z'.repeat(3000)}`]);
    for (const syntax of [
      '"',
      "'",
      '*',
      'NOT',
      'NEAR(',
      ':* & !',
      '\\',
      '^',
      '-',
      'terms:',
      '\0',
      '\udc00',
      '); --',
      'ﷺ',
    ])
      expect(await texts(`${syntax} needle ${syntax}`), syntax).toContainEqual(expect.stringContaining('needle'));
    expect([await texts('"*'), await texts('\u0301')]).toEqual([[], []]);
  });

  test('it finds meanings in the session that asks, keeps its vectors, and embeds again for another model', async () => {
    const chosen = place();
    const first = await openWithEmbedder(chosen);
    const { server, stateDir } = first;
    await first.store(THINGS);
    await first.store(['A beagle bit me.'], 'agent:main:other');
    expect(await first.texts('pet', { key: MAIN })).toEqual([THINGS[0]]);
    expect(server.embedded).toEqual([['pet'], THINGS]);
    await first.kernel.close();

    for (const [model, sent] of [
      ['double/embedder', [['meal']]],
      ['double/newer', [['meal'], THINGS]],
    ]) {
      server.embedded.length = 0;
      const app = await openWithEmbedder({ ...chosen, server, stateDir, embedding: { model } });
      expect([await app.texts('meal', { key: MAIN }), server.embedded]).toEqual([[THINGS[2]], sent]);
      await app.kernel.close();
    }
  });
}
