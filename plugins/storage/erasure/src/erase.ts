import { type Host, type Leftover, messageOf, type Route, ThreadkeepError } from '@threadkeep/sdk';

async function stop(host: Host, route: Route): Promise<void> {
  await host.call('stopSession', { route, row: await host.use('storage').get(route.key) });
  host.interrupt(route.key);
  // The turns first: one that waits for a compaction would report its cancellation as a failure.
  host.emit({ type: 'erasing', sessionKey: route.key });
}

/** The storage comes last, so that after a tap's failure the next try is still given the row. */
async function erase(host: Host, route: Route, keep: (leftover: Leftover) => void): Promise<void> {
  await host.hold(route.key, async (session) => {
    await host.call('eraseSession', { route, row: session.row, keep });
    await session.remove({ erase: true });
  });
  host.emit({ type: 'erased', sessionKey: route.key });
}

/**
 * Returns what could not be erased.
 * @param family Parents first. They are erased last, so that after a failure the next try still finds their forks.
 */
export async function eraseAll(host: Host, family: readonly Route[]): Promise<Leftover[]> {
  const kept = new Map<string, Leftover>();
  try {
    for (const route of family) await stop(host, route);
    for (const route of family.toReversed()) await erase(host, route, (leftover) => kept.set(leftover.what, leftover));
    return [...kept.values()];
  } catch (cause) {
    const message = `The erasure is not complete. Run it again once this is put right: ${messageOf(cause)}`;
    throw new ThreadkeepError('ERASURE_INCOMPLETE', message, { cause });
  }
}
