import type { Config } from '@threadkeep/kernel';
import { normalizeAgentId, ThreadkeepError } from '@threadkeep/sdk';
import { isObject } from '@threadkeep/util';

interface Agents {
  list?: unknown;
  entries?: unknown;
  ownership?: unknown;
  defaults?: { workspace?: unknown; systemAgent?: { agentId?: unknown } };
}

function refuse(problem: string): never {
  throw new ThreadkeepError('CONFIG_INVALID', `Invalid config: ${problem}.`);
}

/**
 * Turns the map `agents.entries`, OpenClaw's newer form, into `agents.list`. Plugins read only the list, so
 * none of them can miss an agent's restrictions.
 */
export function withAgentList(config: Config): Config {
  const { entries, ownership, ...agents } = (isObject(config.agents) ? config.agents : {}) as Agents;
  if (entries === undefined) return config;
  if (agents.list !== undefined) refuse('there is both agents.list and agents.entries; keep one');
  if (!isObject(entries)) refuse('agents.entries must be an object, with each agent under its id');
  const given = Object.entries(entries).map(([id, entry]): Config & { id: string } =>
    isObject(entry) ? { ...entry, id } : refuse(`agents.entries.${id} must be an object`),
  );

  const { workspace: root, systemAgent } = agents.defaults ?? {};
  const marked = given.find((agent) => agent.default === true);
  const isExplicit = ownership === 'explicit' && given.length > 1;
  const defaultAgent = (isExplicit ? given.find(({ id }) => id === systemAgent?.agentId) : marked) ?? given[0];
  const list = given.map((agent) => {
    const id = normalizeAgentId(agent.id);
    const isDefault = agent === defaultAgent;
    const ownFolder = typeof root === 'string' ? `${root}/${id}` : `workspace-${id}`;
    const workspace = agent.workspace ?? (isDefault && !isExplicit ? undefined : ownFolder);
    return { ...agent, default: isDefault, workspace };
  });
  return { ...config, agents: { ...agents, list } };
}

/** Names the keys in a message as the config has them. */
export function asWritten(message: string, config: Config): string {
  const { entries } = Object(config.agents) as Agents;
  if (!isObject(entries)) return message;
  const ids = Object.keys(entries);
  return message.replace(/agents\.list\.(\d+)/g, (_path, index: string) => `agents.entries.${ids[Number(index)]}`);
}
