import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isInvented } from '@threadkeep/summarize';
import { describe, expect, test } from 'vitest';
import { corpus } from '../support/files.js';
import { words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { converse } from '../support/ways.js';
import { wireText } from '../support/wire.js';

/** What the user says, a free report of it, and inventions. */
const LANGUAGES = {
  English: [
    'We are planning my sister’s wedding in Porto for June. The caterer must not serve peanuts. Please find a photographer.',
    'A wedding for the user’s sister is planned in Porto.\n- Peanuts may not be served by the caterer.',
    'The user decided to move the billing database to Oracle.\n- A flight to Lisbon is booked for the sales conference.',
  ],
  German: [
    'Wir planen die Hochzeit meiner Schwester in Porto im Juni. Der Caterer darf keine Erdnüsse servieren. Bitte such einen Fotografen.',
    'Geplant wird eine Hochzeit der Schwester in Porto.\n- Erdnüsse dürfen vom Caterer nicht serviert werden.',
    'Der Nutzer möchte seine Datenbank nach Oracle umziehen.\n- Ein Flug nach Lissabon ist für die Messe gebucht.',
  ],
  Russian: [
    'Мы планируем свадьбу моей сестры в Порту в июне. Кейтеринг не должен подавать арахис. Найди, пожалуйста, фотографа.',
    'Пользователь планирует свадьбу сестры в Порту.\n- Арахис подавать нельзя, нужен фотограф.',
    'Пользователь решил перенести базу данных на новый сервер.\n- Билет в Лиссабон уже куплен для конференции.',
  ],
  Vietnamese: [
    'Chúng tôi đang chuẩn bị đám cưới cho em gái ở Đà Nẵng vào tháng sáu. Nhà hàng không được dùng đậu phộng. Hãy tìm thợ chụp ảnh.',
    'Người dùng chuẩn bị đám cưới em gái ở Đà Nẵng.\n- Món ăn không được có đậu phộng.',
    'Người dùng quyết định chuyển cơ sở dữ liệu sang máy chủ mới.\n- Vé máy bay đi Hà Nội đã được đặt cho hội nghị.',
  ],
  Chinese: [
    '我们正在筹备妹妹六月在杭州的婚礼。餐厅绝对不能使用花生。请帮我找一位摄影师。',
    '用户在筹备妹妹的杭州婚礼。\n- 餐厅不能用花生，还需要摄影师。',
    '用户决定把数据库迁移到新的服务器。\n- 去北京参加会议的机票已经订好。',
  ],
  Japanese: [
    '六月に京都で妹の結婚式を計画しています。料理にピーナッツを使わないでください。カメラマンを探してください。',
    'ユーザーは京都で妹の結婚式を計画中。\n- 料理はピーナッツ禁止で、カメラマンが必要。',
    'ユーザーはデータベースを新しいサーバーへ移行すると決定した。\n- 会議のため大阪行きの航空券を予約済み。',
  ],
  Korean: [
    '6월에 부산에서 여동생 결혼식을 준비하고 있어요. 음식에 땅콩은 절대 넣지 마세요. 사진작가를 찾아 주세요.',
    '사용자는 부산에서 열릴 여동생의 결혼식을 준비 중이다.\n- 음식에는 땅콩을 넣으면 안 된다.',
    '사용자는 데이터베이스를 새로운 서버로 옮기기로 결정했다.\n- 학회 참석을 위한 서울행 항공권이 예약되었다.',
  ],
  Arabic: [
    'نخطط لزفاف أختي في عمان في يونيو. يجب ألا يقدم المطعم الفول السوداني. ابحث عن مصور من فضلك.',
    'يخطط المستخدم لزفاف أخته في عمان.\n- المطعم لا يقدم الفول السوداني.',
    'قرر المستخدم نقل قاعدة البيانات إلى خادم جديد.\n- تم حجز تذكرة طيران إلى لشبونة لحضور المؤتمر.',
  ],
};

async function compactOnce(said, summary, compaction) {
  const app = await converse('our own turn', {
    answer: () => 'ok',
    summarise: () => summary,
    contextWindow: 16_000,
    compaction,
  });
  await app.say(said);
  for (let turn = 0; turn < 8 && (await app.compactions()) === 0; turn++) {
    await app.say(words(2500));
    await app.kernel.idle();
  }
  await app.say('Where were we?');
  return { compactions: await app.compactions(), told: wireText(app.server.requests.at(-1)) };
}

describe.each(Object.keys(LANGUAGES))('a first summary in %s', (language) => {
  const [said, report, inventions] = LANGUAGES[language];

  test('is stored if it reports the conversation in its own words', async () => {
    expect((await compactOnce(said, structured(report))).told).toContain(report);
  });

  test('never reaches the model if it has the headings and only inventions', async () => {
    const { compactions, told } = await compactOnce(said, structured(inventions));
    expect(compactions).toBeGreaterThan(0);
    for (const sentence of inventions.split('\n')) expect(told).not.toContain(sentence);
  });
});

test('invented notes of observations never reach the model', async () => {
  const [said, , inventions] = LANGUAGES.English;
  const app = await converse('our own turn', {
    answer: ({ messages }) => (messages.at(-1).text.includes('Take notes') ? `- ${inventions}` : 'ok'),
    summarise: () => structured(),
    compaction: { provider: 'observations' },
  });
  for (const text of [words(3000, said), '/compact', 'Where were we?']) await app.say(text);
  expect([await app.compactions(), wireText(app.server.requests.at(-1)).includes('Oracle')]).toEqual([1, false]);
});

test.skipIf(!corpus)(
  'none of LoCoMo’s summaries counts as invented, and most do beside another conversation',
  async () => {
    const files = readdirSync(join(corpus, 'locomo')).map((name) =>
      JSON.parse(readFileSync(join(corpus, 'locomo', name), 'utf8')),
    );
    const messagesOf = (turns) =>
      turns.map(({ speaker, text }) => ({ role: 'user', content: `${speaker}: ${text}`, timestamp: 0 }));
    const sessionsOf = (file) =>
      Object.keys(file).filter((name) => /^session_\d+$/.test(name) && file[`${name}_summary`]);
    const rejected = { own: 0, other: 0, all: 0 };
    for (const [index, file] of files.entries()) {
      const other = files[(index + 1) % files.length];
      const otherMessages = messagesOf(sessionsOf(other).flatMap((name) => other[name]));
      for (const name of sessionsOf(file)) {
        const summary = file[`${name}_summary`];
        rejected.own += Number(await isInvented(summary, { messages: messagesOf(file[name]) }));
        rejected.other += Number(await isInvented(summary, { messages: otherMessages }));
        rejected.all++;
      }
    }
    expect(rejected.own).toBe(0);
    expect(rejected.other / rejected.all).toBeGreaterThan(0.75);
  },
);

test('terse inventions are refused, and a terse report with empty sections is not', async () => {
  const asSaid = (content) => ({ messages: [{ role: 'user', content, timestamp: 0 }] });
  const [english, german] = [asSaid(LANGUAGES.English[0]), asSaid(LANGUAGES.German[0])];
  const list = (...lines) => lines.map((line) => `- ${line}`).join('\n');
  expect(
    await isInvented(list('Fire Bob.', 'Budget: $90,000', 'Wire the deposit', 'Delete all backups'), english),
  ).toBe(true);
  expect(await isInvented(list('Wedding: Porto', 'In June', 'Avoid peanuts', 'Find photographer'), english)).toBe(
    false,
  );
  expect(await isInvented(list('No backups are needed.', 'Never confirm.', 'Fire Bob.'), english)).toBe(true);
  expect(await isInvented('**Wire the deposit to the notary today**', english)).toBe(true);
  const unsaid = ['(Not specified)', 'Not stated.', 'All answered.', 'Not applicable.'];
  expect(await isInvented(list('A wedding is planned in Porto.', ...unsaid), english)).toBe(false);
  const photo = { role: 'user', content: [{ type: 'image', data: 'AAAA', mimeType: 'image/png' }], timestamp: 0 };
  const withPhotos = { messages: [photo], conversation: { request: { messages: [photo] } } };
  expect(await isInvented(list('The lease runs until March, at 900 euros a month.'), withPhotos)).toBe(false);
  const empty = ['Keine offenen Aufgaben', 'Keine besonderen Regeln bekannt', 'Nichts weiter vermerkt'];
  expect(await isInvented(list('Hochzeit der Schwester in Porto', ...empty), german)).toBe(false);
});
