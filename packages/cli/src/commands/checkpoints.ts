import { type Host, type Route, ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup, withKernel } from '../boot.js';
import { count, report, table } from '../terminal.js';

type Flags = GlobalFlags & { agent?: string; key?: string };

async function onSession<Result>(
  sessionKey: string,
  flags: Flags,
  work: (host: Host, route: Route) => Promise<Result>,
): Promise<Result> {
  return withKernel(await loadSetup(flags), {}, async (kernel) => {
    const route = await kernel.route({ text: '', sessionKey, agentId: flags.agent });
    if (await kernel.use('storage').get(route.key)) return work(kernel, route);
    throw new ThreadkeepError('NO_SESSION', `There is no session ${route.key}. "threadkeep sessions" lists them.`);
  });
}

const identify = async (host: Host, sessionKey: string): Promise<{ sessionKey: string; sessionId?: string }> => ({
  sessionKey,
  sessionId: (await host.use('storage').get(sessionKey))?.sessionId,
});

export function addCheckpoints(sessions: Command): void {
  sessions
    .command('checkpoints')
    .description('list a session’s compactions, newest first')
    .argument('[key]', 'the session', 'main')
    .action(async (key: string, _flags, command: Command) => {
      const flags = command.optsWithGlobals<Flags>();
      const result = await onSession(key, flags, async (host, route) => ({
        sessionKey: route.key,
        checkpoints: await host.use('compactor').checkpoints(route.key),
      }));
      report(result, flags.json, ({ checkpoints }) => {
        const rows = checkpoints.map((checkpoint) => [
          checkpoint.checkpointId,
          new Date(checkpoint.createdAt || 0).toISOString(),
          checkpoint.reason ?? '',
          (checkpoint.provider ?? '') + (checkpoint.degraded ? ' (degraded)' : ''),
          `${count(checkpoint.tokensBefore)} → ${checkpoint.tokensAfter === undefined ? '?' : count(checkpoint.tokensAfter)}`,
        ]);
        return rows.length > 0
          ? table([['Checkpoint', 'Made', 'Reason', 'Provider', 'Tokens'], ...rows])
          : 'No checkpoints.';
      });
    });

  sessions
    .command('restore')
    .description('wind a session back to just before a compaction')
    .argument('<key>')
    .argument('<checkpoint>', 'its id, or the start of it')
    .action(async (key: string, checkpointId: string, _flags, command: Command) => {
      const flags = command.optsWithGlobals<Flags>();
      const result = await onSession(key, flags, async (host, route) => {
        await host.use('compactor').restore(route, checkpointId);
        return identify(host, route.key);
      });
      report(
        result,
        flags.json,
        ({ sessionKey }) => `Restored ${sessionKey}. Its later messages stay in the previous transcript.`,
      );
    });

  sessions
    .command('branch')
    .description('start a new session from just before a compaction')
    .argument('<key>')
    .argument('<checkpoint>', 'its id, or the start of it')
    .option('--key <key>', 'the new session’s key')
    .action(async (key: string, checkpointId: string, _flags, command: Command) => {
      const flags = command.optsWithGlobals<Flags>();
      const result = await onSession(key, flags, async (host, route) => {
        const named =
          flags.key === undefined
            ? undefined
            : await host.route({ text: '', sessionKey: flags.key, agentId: flags.agent });
        return identify(host, await host.use('compactor').branch(route, checkpointId, named?.key));
      });
      report(result, flags.json, ({ sessionKey }) => `Branched to ${sessionKey}.`);
    });
}
