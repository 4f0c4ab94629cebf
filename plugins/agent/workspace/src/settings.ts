import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { normalizeAgentId, z } from '@threadkeep/sdk';

const workspaceAccess = z
  .enum(['rw', 'ro', 'none'])
  .optional()
  .describe('What the agent may do in its workspace; `rw` by default.');
const agent = z.object({
  workspace: z
    .string()
    .optional()
    .describe('The folder of AGENTS.md, notes and the agent’s files; `<state>/workspace` by default.'),
  sandbox: z.object({ workspaceAccess }).optional(),
  contextInjection: z
    .enum(['always', 'continuation-skip', 'never'])
    .optional()
    .describe('`never` keeps the workspace’s files out of the system prompt.'),
  bootstrapMaxChars: z.int().positive().optional().describe('How much of one such file is shown; 20,000 by default.'),
  bootstrapTotalMaxChars: z.int().positive().optional().describe('The same for all of them; 60,000 by default.'),
});

export const config = {
  'agents.defaults': agent,
  'agents.list': z.array(agent.extend({ id: z.string(), default: z.boolean().optional() })).default([]),
};

export type Settings = { [Path in keyof typeof config]: z.output<(typeof config)[Path]> };

/** An agent's workspace folder, and what it may do there. */
export interface AgentWorkspace {
  folder: string;
  access: 'rw' | 'ro' | 'none';
  /** The characters of its files that a system prompt may have. Absent if it has none of them. */
  promptBudget?: { perFile: number; total: number };
}

export function workspaceOf(agentId: string, settings: Settings, stateDir: string): AgentWorkspace {
  const { 'agents.defaults': defaults, 'agents.list': agents } = settings;
  const own = agents.find(({ id }) => normalizeAgentId(id) === agentId);
  const isDefault = agentId === normalizeAgentId((agents.find((entry) => entry.default) ?? agents[0])?.id ?? 'main');
  const named = own?.workspace ?? (isDefault ? defaults.workspace : undefined);
  const { contextInjection, bootstrapMaxChars = 20_000, bootstrapTotalMaxChars = 60_000 } = { ...defaults, ...own };
  return {
    promptBudget:
      contextInjection === 'never' ? undefined : { perFile: bootstrapMaxChars, total: bootstrapTotalMaxChars },
    folder: named
      ? resolve(stateDir, named.replace(/^~(?=$|[\\/])/, homedir()))
      : join(stateDir, isDefault ? 'workspace' : `workspace-${agentId}`),
    access: own?.sandbox?.workspaceAccess ?? defaults.sandbox?.workspaceAccess ?? 'rw',
  };
}
