import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { expect, test, vi } from 'vitest';
import { configFor, modelServer, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { boot, gate, plugin, until } from '../support/kernel.js';
import { placesOf } from '../support/traces.js';
import { HOUR, serve, server } from './discord-support.js';

const POSITIONS = 'discord/positions';
const greetings = ({ discord }) => discord.calls.filter((call) => ['IDENTIFY', 'RESUME'].includes(call));

/** Stops a gateway, and gives a storage that has its positions and nothing else: an inbox that has forgotten every id. */
async function positionsOnly(app, storage) {
  await app.kernel.close();
  const stopped = await boot({ storage });
  const positions = await stopped.kernel.use('records').readDocument(POSITIONS);
  const next = memoryStorage();
  const fresh = await boot({ storage: next });
  await fresh.kernel.use('records').updateDocument(POSITIONS, () => positions);
  await Promise.all([stopped.kernel.close(), fresh.kernel.close()]);
  return next;
}

test('a restart resumes the session, which brings even a first message from someone new', async () => {
  const world = await server();
  const { discord, write, hears, dm, eve } = world;
  const options = { settings: { dmPolicy: 'open' }, stateDir: tempDir(), storage: memoryStorage() };
  write(dm, 'before the first start');
  await new Promise((resolve) => setTimeout(resolve, 5));
  const first = await serve(world, options);
  write(dm, 'one');
  await hears(dm, ['re one']);
  const storage = await positionsOnly(first, options.storage);
  write(dm, 'two');
  write(discord.directChat(eve), 'new here', { authorId: eve });
  await serve(world, { ...options, storage });
  write(dm, 'three');
  await hears(dm, ['re one', 're two', 're three']);
  await hears(discord.directChat(eve), ['re new here']);
  expect(greetings(world)).toEqual(['IDENTIFY', 'RESUME']);
});

test('after a long gap it reads the history of chats, channels and threads, once and in order', async () => {
  const world = await server();
  const { discord, write, hears, heard, dm, channel, guild, tag, ada, bob, eve } = world;
  const staff = discord.addRole(guild, 'Staff', [bob]);
  const options = { settings: { guilds: { '*': { users: [ada], roles: [staff] } } }, storage: memoryStorage() };
  const archived = discord.addThread(channel);
  const first = await serve(world, options);
  for (const place of [dm, channel, archived]) write(place, `${tag} one`);
  for (const place of [dm, channel, archived]) await hears(place, ['re one']);
  const storage = await positionsOnly(first, options.storage);

  discord.skipAhead(HOUR);
  const [fresh, hidden] = [discord.addThread(channel), discord.addChannel(guild, { deny: ['view'] })];
  write(channel, `${tag} two`, { authorId: bob });
  for (let count = 0; count < 220; count++) write(channel, `${tag} stranger`, { authorId: eve });
  write(fresh, 'chatter');
  write(fresh, `${tag} one`);
  for (const place of [dm, archived, fresh, hidden]) write(place, 'two');
  write(discord.directChat(bob), 'first', { authorId: bob });
  discord.archive(archived);
  discord.failNext(new RegExp(`^GET /channels/${dm}/messages`), 'outage');
  await serve(world, { ...options, storage });
  for (const place of [dm, channel, archived, fresh]) write(place, `${tag} three`);
  for (const place of [dm, channel, archived, fresh]) await hears(place, ['re one', 're two', 're three']);
  await hears(discord.directChat(bob), ['re first']);
  expect([heard(hidden), discord.rejections]).toEqual([[], []]);
});

test('a session that expires while it runs is replaced, and it looks back three days and 1,000 messages', async () => {
  const world = await server();
  const { discord, write, hears, dm, channel, tag } = world;
  const app = await serve(world);
  write(dm, 'one');
  await hears(dm, ['re one']);
  discord.disconnect();
  discord.skipAhead(HOUR);
  write(dm, 'stale');
  discord.skipAhead(73 * HOUR);
  write(dm, 'two');
  for (const text of [`${tag} buried`, ...Array(999).fill('chatter'), `${tag} newest`]) write(channel, text);
  await hears(dm, ['re one', 're two']);
  await hears(channel, ['re newest']);
  expect(greetings(world)).toEqual(['IDENTIFY', 'RESUME', 'IDENTIFY']);
  expect(app.logs).toContainEqual(expect.stringContaining('Only the last 1000 missed messages'));
});

test('no position passes a message that was not stored, though other chats go on', async () => {
  const world = await server();
  const { discord, write, hears, dm, ada, bob } = world;
  const options = { storage: memoryStorage(), stateDir: tempDir() };
  const full = new ThreadkeepError('STORAGE_FAILED', 'The disk is full.');
  const refuser = plugin('refuser', (api) =>
    api.on('routeSession', (_, { from }) => (from?.senderId === ada ? Promise.reject(full) : undefined)),
  );
  const first = await serve(world, { ...options, extra: [refuser] });
  write(dm, 'one');
  discord.skipAhead(HOUR);
  write(discord.directChat(bob), 'hi', { authorId: bob });
  await hears(discord.directChat(bob), ['re hi']);
  await first.kernel.close();
  discord.disconnect();
  discord.skipAhead(HOUR);
  await serve(world, options);
  await hears(dm, ['re one']);
});

test('it keeps 500 chats, in few writes, and answers nothing again in those that it lets go', async () => {
  const world = await server();
  const { discord, write, hears, dm, guild, tag } = world;
  const options = { storage: memoryStorage(), settings: { dmPolicy: 'open' } };
  const first = await serve(world, options);
  const oldest = discord.addChannel(guild);
  write(oldest, `${tag} one`);
  await hears(oldest, ['re one']);
  const storage = await positionsOnly(first, options.storage);

  const app = await serve(world, { ...options, storage });
  const records = app.kernel.use('records');
  await records.updateDocument(POSITIONS, (bots) => {
    const all = structuredClone(bots);
    for (let count = 0; count < 600; count++) {
      const channelId = discord.directChat(world.eve);
      all[discord.botId].positions[count] = {
        after: discord.addUser(),
        chat: { channelId, userId: world.eve, sessionKey: 'x' },
      };
    }
    return all;
  });
  const writes = vi.spyOn(records, 'updateDocument');
  for (let count = 0; count < 200; count++) write(world.channel, 'chatter');
  write(dm, 'one');
  await hears(dm, ['re one']);
  const last = await positionsOnly(app, storage);
  expect(writes.mock.calls.filter(([name]) => name === POSITIONS).length).toBeLessThan(10);

  const again = await serve(world, { ...options, storage: last });
  const { positions } = (await again.kernel.use('records').readDocument(POSITIONS))[discord.botId];
  const chats = Object.values(positions).flatMap(({ chat }) => chat?.channelId ?? []);
  expect([chats.length, chats.includes(oldest)]).toEqual([500, false]);
  write(oldest, `${tag} two`);
  await hears(oldest, ['re one', 're two']);
});

test('a chat’s position is exported and erased with its session, and its messages do not come back', async () => {
  const world = await server();
  const { discord, write, hears, dm, ada, bob, eve } = world;
  const options = { storage: null, stateDir: tempDir() };
  const keyOf = (user) => `agent:main:discord:direct:${user}`;
  const app = await serve(world, options);
  write(discord.directChat(eve), 'psst', { authorId: eve });
  write(discord.directChat(bob), 'hi', { authorId: bob });
  const id = write(dm, 'one');
  await hears(dm, ['re one']);
  await hears(discord.directChat(bob), ['re hi']);
  const { sessions } = await app.call('sessions.export', { key: keyOf(ada) });
  expect(sessions[0].data.discord).toEqual([{ botId: discord.botId, channelId: dm, userId: ada, lastMessageId: id }]);
  await app.call('sessions.erase', { key: keyOf(ada) });
  await app.kernel.close();
  expect(placesOf(bob, [options.stateDir]).join()).toContain('positions');

  const unconfigured = await boot(options);
  await unconfigured.call('sessions.erase', { key: keyOf(bob) });
  await unconfigured.kernel.close();
  for (const trace of [ada, dm, id, bob, eve, discord.directChat(eve)])
    expect(placesOf(trace, [options.stateDir])).toEqual([]);

  rmSync(join(options.stateDir, '.threadkeep/queue.jsonl'));
  await serve(world, options);
  write(dm, 'two');
  await hears(dm, ['re one', 're two']);
});

test('catching up runs nothing that was refused, or written before an invitation or an erasure', async () => {
  const world = await server();
  const { discord, write, hears, dm, channel, guild, tag, ada, eve } = world;
  const storage = memoryStorage();
  const stranger = discord.directChat(eve);
  const first = await serve(world, { storage, settings: { guilds: {} } });
  write(stranger, 'refused', { authorId: eve });
  write(channel, `${tag} refused`);
  write(dm, 'one');
  await hears(dm, ['re one']);
  await first.kernel.close();

  write(dm, 'erased');
  const offline = await boot({ storage });
  await offline.call('sessions.erase', { key: `agent:main:discord:direct:${ada}` });
  await offline.kernel.close();
  const { id: other } = discord.addGuild();
  const lobby = discord.addChannel(other);
  write(lobby, `${tag} uninvited`);
  discord.skipAhead(HOUR);
  discord.invite(other);
  await serve(world, { storage, settings: { allowFrom: [ada, eve], guilds: { [guild]: {}, [other]: {} } } });
  write(stranger, 'two', { authorId: eve });
  for (const place of [dm, channel, lobby]) write(place, `${tag} two`);
  for (const place of [stranger, channel, lobby]) await hears(place, ['re two']);
  await hears(dm, ['re one', 're two']);
});

test('catching up waits for room in a full session', async () => {
  const world = await server();
  const { discord, write, hears, heard, dm, ada } = world;
  const storage = memoryStorage();
  const first = await serve(world, { storage });
  write(dm, 'one');
  await hears(dm, ['re one']);
  await first.kernel.close();
  discord.skipAhead(HOUR);
  for (let count = 0; count < 205; count++) write(dm, `missed ${count}`);
  const slow = gate();
  const { kernel } = await serve(world, { storage, script: () => slow.opened });
  const key = `agent:main:discord:direct:${ada}`;
  await until(async () => expect((await kernel.use('inbox').waiting(key)).length).toBeGreaterThanOrEqual(199));
  slow.open('Done');
  await expect.poll(() => heard(dm).length, { timeout: 60_000 }).toBe(206);
  expect(new Set(heard(dm))).toEqual(new Set(['re one', 'Done']));
}, 90_000);

test('the command loses nothing to kill -9 in the middle of a message', async () => {
  const world = await server();
  const { discord, write, hears, dm } = world;
  const model = await modelServer({ respond: () => ({ text: 'ok' }) });
  const { token, ...settings } = world.settings;
  const stateDir = stateWith(configFor(model, { gateway: { port: 0 }, channels: { discord: settings } }));
  const run = () => start(stateDir, ['gateway'], { DISCORD_BOT_TOKEN: token });
  const first = run();
  await discord.connected();
  write(dm, 'zero');
  await hears(dm, ['ok']);
  discord.failNext(/^GET \/attachments/, 'hang');
  write(dm, 'one', { files: [{ name: 'list.txt', mimeType: 'text/plain', bytes: Buffer.from('Eggs') }] });
  await until(() => expect(discord.calls.join()).toContain('GET /attachments'));
  first.kill('SIGKILL');
  await once(first, 'close');
  discord.disconnect();
  write(dm, 'two');
  const second = run();
  await hears(dm, ['ok', 'ok', 'ok']);
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/zero.*Eggs.*one.*two/);
  second.kill('SIGTERM');
  expect(await once(second, 'close')).toEqual([0, null]);
});
