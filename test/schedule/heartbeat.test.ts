import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findGateway } from '@threadkeep/gateway';
import { ModelError } from '@threadkeep/sdk';
import { manualClock, memoryStorage } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { TOKEN } from '../support/gateway.js';
import { promptText, until } from '../support/kernel.js';
import { phone } from '../support/pipeline.js';
import { assistant, MINUTE } from './support.js';

/** Heartbeats go by the test's clock, and a short interval makes the gateway look at that often. */
const EVERY = 20;
const heartbeat = (fields) => ({
  agents: { defaults: { heartbeat: { every: `${EVERY}ms`, target: 'owner', ...fields } } },
});

async function beating(options, count = 1) {
  const app = await assistant(options);
  const counted = () =>
    until(async () => {
      const times = Object.values((await app.kernel.use('records').readDocument('heartbeat/last')) ?? {});
      expect(times).toEqual(Array(count).fill(app.clock.now()));
    });
  await counted();
  async function beat(ms = EVERY) {
    app.clock.advance(ms);
    await counted();
    await app.drained();
  }
  return { ...app, beat };
}

describe('heartbeats', () => {
  test('they count from the last one, through restarts and on two gateways', async () => {
    const common = {
      storage: memoryStorage(),
      clock: manualClock(0),
      line: phone(),
      config: heartbeat({ every: '8s' }),
    };
    await (await beating(common)).kernel.close();
    common.clock.advance(5000);
    await (await assistant(common)).kernel.close();
    common.clock.advance(5000);
    const gateways = await Promise.all([beating(common), beating(common)]);
    await common.line.hears(['ok']);
    await Promise.all(gateways.map(({ kernel }) => kernel.close()));
    expect(common.line.texts()).toEqual(['ok']);
  });

  test('idle and failed ones leave the context, and a lasting failure is reported once', async () => {
    const unpaid = () => Promise.reject(new ModelError('auth', 'HTTP 402', { retryable: false }));
    const answers = ['Hello.', 'HEARTBEAT_OK', 'NO_REPLY', unpaid, unpaid, unpaid, 'Bye.'];
    const script = () => (typeof answers[0] === 'function' ? answers.shift()() : answers.shift());
    const { ask, beat, line, requests } = await beating({ script, config: heartbeat() });
    await ask('hi');
    for (let count = 0; count < 5; count++) await beat();
    await ask('bye');
    expect(line.texts()).toEqual(['Hello.', expect.stringMatching(/^A background task failed/), 'Bye.']);
    expect(requests.at(-1).messages.map(textOf)).toEqual(['hi', 'Hello.', 'bye']);
  });

  test('one that waits out an outage gives way to a person, and leaves no trace in the context', async () => {
    const script = ({ messages }) =>
      messages.at(-1).provenance ? Promise.reject(new ModelError('overloaded', '503')) : 'ok';
    const { ask, clock, requests, line, context } = await beating({ script, config: heartbeat() });
    clock.advance(EVERY);
    await until(() => expect(requests).not.toEqual([]));
    await ask('hi');
    expect([line.texts(), (await context()).map(textOf)]).toEqual([['ok'], ['hi', 'ok']]);
  });

  test('a wake answers to their target, is not taken for the user, and stays in the context if it is silent', async () => {
    const answers = ['NO_REPLY', 'The server is down.'];
    const config = { ...heartbeat({ every: 0 }), gateway: { port: 0, auth: { token: TOKEN } } };
    const { stateDir, line, requests } = await assistant({
      script: () => answers.shift(),
      config,
      without: ['memory-flush'],
    });
    const url = `${(await findGateway(stateDir)).url.replace('ws', 'http')}/hooks/wake`;
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
    for (const text of ['Disk at 80%', 'No ping'])
      await fetch(url, { method: 'POST', headers, body: JSON.stringify({ text }) });
    await line.hears(['The server is down.']);
    expect(promptText(requests[1])).toMatch(/did not write it\.\nDisk at 80%[^]*did not write it\.\nNo ping$/);
  });

  test.each([
    ['\ufeff# Heartbeat\r\n\r\n<!-- Add\r\ntasks here -->\r\n- [ ]\r\n```markdown\r\n# none\r\n```', []],
    ['', []],
    ['# Tasks\n<!-- private -->\n- Check the trains', [expect.stringMatching(/# Tasks\s+- Check the trains/)]],
  ])('a HEARTBEAT.md of %j', async (content, prompts) => {
    const stateDir = tempDir();
    mkdirSync(join(stateDir, 'workspace'));
    writeFileSync(join(stateDir, 'workspace/HEARTBEAT.md'), content);
    const { beat, requests } = await beating({ stateDir, config: heartbeat() });
    await beat();
    expect(requests.map(promptText)).toEqual(prompts);
  });

  test.each([
    [{ start: '22:00', end: '06:00', timezone: 'Asia/Tokyo' }, 60],
    [{ start: '13:30', end: '24:00', timezone: 'UTC' }, 90],
  ])('active hours %j hold one back for %i minutes', async (activeHours, minutes) => {
    const witness = { heartbeat: { activeHours: {}, target: 'none' } };
    const { agents } = heartbeat({ activeHours });
    const config = { agents: { ...agents, entries: { main: { heartbeat: {} }, witness } } };
    const { clock, line, requests, beat } = await beating({ config }, 2);
    clock.advance((minutes - 1) * MINUTE);
    await until(() => expect(requests).toHaveLength(1));
    await beat(MINUTE);
    expect([requests.length, line.texts()]).toEqual([3, ['ok']]);
  });

  test('only the agents that have one of their own beat, each with its settings', async () => {
    const own = { prompt: 'Look around.', target: 'sms', to: 'bob', isolatedSession: true };
    const config = { agents: { ...heartbeat().agents, list: [{ id: 'main' }, { id: 'ops', heartbeat: own }] } };
    const { beat, line, requests } = await beating({ config });
    await beat();
    await beat();
    expect(requests.map(({ messages }) => messages.map(textOf))).toEqual([['Look around.'], ['Look around.']]);
    expect(line.received).toMatchObject(
      Array(2).fill({ sessionKey: 'agent:ops:main:heartbeat', to: { senderId: 'bob' } }),
    );
  });
});
