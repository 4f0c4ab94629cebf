import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { disks, interceptDisks } from '../sessions/inbox/simulation/disk.js';
import { boot, plugin, until } from '../support/kernel.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** The names of the watched objects that something still holds. */
function stillHeld(watched: [string, WeakRef<object>][]): string[] {
  collectGarbage();
  return watched.filter(([, ref]) => ref.deref()).map(([name]) => name);
}

test('plugins that a reload has retired are freed, although others stay', async () => {
  const app = await boot({ storage: null, without: [], config: { gateway: { port: 0 } } });
  await app.kernel.serve();
  const { plugins, config } = app.composition;
  const watched = [];
  const renewed = (each, round) => ({
    ...each,
    setup(api) {
      watched.push([`${each.name} ${round}`, new WeakRef(api)]);
      return each.setup(api);
    },
  });
  const newcomers = [];
  for (let round = 0; round < 3; round++) {
    newcomers.push(plugin(`newcomer-${round}`, (api) => api.on('event', () => void api.clock.now())));
    const next = plugins.map((each) => (each.provides?.includes('storage') ? each : renewed(each, round)));
    await app.kernel.reload({ plugins: [...next, ...newcomers], config });
    await app.say('hello');
  }
  await app.kernel.reload({ plugins: [...plugins, ...newcomers], config });
  await app.say('hello');
  // The requests that the model's double keeps have the tools of those plugins.
  app.requests.length = 0;
  expect(watched.length).toBeGreaterThan(60);
  await until(() => expect(stillHeld(watched)).toEqual([]));
});

test('a gateway that cannot remove its address from the disk still closes its server', async () => {
  const { kernel, stateDir } = await boot({ without: [], config: { gateway: { port: 0 } } });
  await kernel.serve();
  const path = join(stateDir, '.threadkeep/gateway.json');
  const url = JSON.parse(readFileSync(path, 'utf8')).url.replace('ws:', 'http:');
  onTestFinished(interceptDisks());
  disks.set(stateDir, () => 'EIO');
  onTestFinished(() => void disks.delete(stateDir));
  await kernel.close();
  await expect(fetch(`${url}/healthz`)).rejects.toThrow('fetch failed');
});
