import { matchesWildcards } from '@threadkeep/util';

const FILES = ['read', 'list', 'write', 'edit', 'apply_patch'];
const RECALL = ['recall_search', 'recall_read'];

/** OpenClaw's groups, with our tools added. Tools that we lack are listed too, since a plugin may bring them. */
const GROUPS: Readonly<Record<string, readonly string[]>> = {
  'group:fs': FILES,
  'group:memory': [...RECALL, 'memory_search', 'memory_get'],
  'group:sessions': [...RECALL, 'sessions', 'sessions_*', 'session_status', 'subagents'],
  'group:runtime': ['exec', 'bash', 'process', 'code_execution'],
  'group:web': ['web_search', 'web_fetch', 'x_search'],
  'group:ui': ['browser', 'canvas'],
  'group:automation': ['cron', 'automations', 'gateway'],
  'group:messaging': ['message'],
  'group:nodes': ['nodes'],
  'group:agents': ['agents_list'],
  'group:media': ['image', 'view_image', 'image_generate', 'music_generate', 'video_generate', 'tts', 'pdf'],
};

/** Our tools that do the work of one of OpenClaw's. */
const COUNTERPARTS: Readonly<Record<string, string>> = {
  memory_search: 'recall_search',
  memory_get: 'recall_read',
  cron: 'reminder',
  automations: 'reminder',
};

/** OpenClaw's name for the tools of all MCP servers. */
const MCP = 'bundle-mcp';

export const GROUP_NAMES: readonly string[] = [...Object.keys(GROUPS), 'group:openclaw', 'group:plugins'];

export const PROFILES = {
  minimal: ['session_status'],
  messaging: ['group:messaging', 'group:sessions', MCP],
  coding: ['group:fs', 'group:runtime', 'group:web', 'group:sessions', 'group:memory', 'group:media', 'cron', MCP],
  full: ['*'],
};

export interface NamedTool {
  name: string;
  plugin?: string;
}

function matches(entry: string, tool: NamedTool): boolean {
  const isBundled = [...FILES, ...RECALL, 'reminder'].includes(tool.name);
  if (entry === 'group:plugins') return !isBundled;
  if (entry === 'group:openclaw') return isListed(Object.keys(GROUPS), tool);
  // A server named "sessions" is no member of the group that has `sessions_*`.
  if (entry.startsWith('group:')) return tool.plugin !== 'mcp' && isListed(GROUPS[entry] ?? [], { name: tool.name });
  if (entry === MCP) return tool.plugin === 'mcp';
  if (COUNTERPARTS[entry] === tool.name) return true;
  // An MCP server's name for a tool may have characters that providers refuse, which become dashes.
  return (
    matchesWildcards(entry, tool.name) ||
    matchesWildcards(entry.replace(/[^\w*-]/g, '-'), tool.name) ||
    entry === tool.plugin?.toLowerCase()
  );
}

/** Whether a list has the tool by its name, a wildcard, its group or its plugin's name, in any case. */
export function isListed(list: readonly string[], tool: NamedTool): boolean {
  return list.some((entry) => matches(entry.trim().toLowerCase(), tool));
}

/** Stands for all tools of a source: only an entry that has every one of them matches its name. */
export const wholeSource = (prefix: string, plugin?: string): NamedTool => ({ name: `${prefix}\0`, plugin });

/** Whether a list could have any tool of a source, before their names are known. */
export function mayList(list: readonly string[], source: NamedTool): boolean {
  const prefix = source.name.slice(0, -1).toLowerCase();
  const couldMatch = (entry: string): boolean => {
    const [start = '', ...afterWildcards] = entry.trim().toLowerCase().split('*');
    return start.startsWith(prefix) || (afterWildcards.length > 0 && prefix.startsWith(start));
  };
  return isListed(list, source) || list.some(couldMatch);
}
