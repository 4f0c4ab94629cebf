import assert from 'node:assert/strict';
import { ChannelBench } from './channel-bench.js';
import { CHANNEL_CHECKS, type ChannelCheck } from './channel-checks.js';
import type { ChannelRig } from './channel-rig.js';
import { type Harness, type Test, withHarness } from './harness.js';

function has(rig: ChannelRig, part: ChannelCheck['needs']): boolean {
  return !part || Boolean(rig[part as keyof ChannelRig]) || rig.takes?.some((extra) => extra === part) === true;
}

/** Returns why the check was skipped, if it was. */
async function runCheck({ needs, run }: ChannelCheck, rig: ChannelRig, { start }: Harness): Promise<unknown> {
  if (!has(rig, needs)) return `The rig has no ${needs}.`;
  const bench = new ChannelBench(rig, start);
  await bench.serve();
  const ada = await rig.person();
  const skipped = await run(bench, rig as Required<ChannelRig>, ada);
  const seen = JSON.stringify([bench.logs, bench.requests, ada.heard()]);
  assert.ok(!rig.secrets?.some((secret) => seen.includes(secret)), 'A token reached the log, the model or a person.');
  return skipped;
}

/**
 * Checks a channel in a real kernel. `makeRig` is called for each check, with an empty state directory.
 * @example
 * import { test } from 'node:test';
 * channelSuite(test, () => ({ plugin, person: () => ({ say: (text) => door.ring(text), heard: () => door.spoken }) }));
 */
export function channelSuite(test: Test, makeRig: (stateDir: string) => ChannelRig | Promise<ChannelRig>): void {
  for (const [name, check] of Object.entries(CHANNEL_CHECKS)) {
    test(`the channel ${name}`, async (context?: unknown) => {
      let skipped: unknown;
      await withHarness(async (harness) => {
        const rig = await makeRig(harness.stateDir);
        harness.onEnd(() => rig.close?.());
        skipped = await runCheck(check, rig, harness);
      });
      if (typeof skipped === 'string') (context as { skip?(why: string): void } | undefined)?.skip?.(skipped);
    });
  }
}
