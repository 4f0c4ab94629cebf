import { type GlobalFlags, removeSettings, report, table } from '@threadkeep/library/internal';
import { normalizeAgentId } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { callOnce, configInForce } from '../client/client.js';
import { reading } from './action.js';

async function unlist(flags: GlobalFlags, agentId: string): Promise<void> {
  const { path, config, asWritten } = await configInForce(flags);
  const index =
    (config.agents as { list?: { id: string }[] } | undefined)?.list?.findIndex(
      ({ id }) => normalizeAgentId(id) === agentId,
    ) ?? -1;
  if (index < 0) return;
  await removeSettings(path, [asWritten(`agents.list.${index}`).split('.')]);
}

async function deleteAgent(id: string, flags: GlobalFlags & { force?: boolean }): Promise<void> {
  const result = await callOnce<{ agentId: string; removedSessions: number }>(flags, 'agents.delete', {
    agentId: id,
    deleteFiles: flags.force,
  });
  if (flags.url === undefined) await unlist(flags, result.agentId);
  report(
    result,
    flags.json,
    ({ agentId, removedSessions }) =>
      `Deleted agent "${agentId}" and its ${removedSessions} sessions. Their transcripts are ${flags.force ? 'deleted' : 'archived'}. Its workspace stays; "sessions erase" still removes a key's files from it.`,
  );
}

export function addAgents(program: Command): void {
  const agents = program.command('agents').description('work with agents');
  reading<{ agents: { id: string; isDefault: boolean; sessions: number; storePath: string }[] }>(
    agents.command('list', { isDefault: true }).description('list the agents'),
    'agents.list',
    () => ({}),
    (result) =>
      table([
        ['Agent', 'Sessions', 'Store'],
        ...result.agents.map(({ id, isDefault, sessions, storePath }) => [
          id + (isDefault ? ' (default)' : ''),
          String(sessions),
          storePath,
        ]),
      ]),
  );
  agents
    .command('delete')
    .description('remove an agent’s sessions, and its entry in the config')
    .argument('<id>')
    .option('--force', 'delete its transcripts instead of archiving them')
    .action((id: string, _flags, command: Command) => deleteAgent(id, command.optsWithGlobals()));
}
