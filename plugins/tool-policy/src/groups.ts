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

export const GROUP_NAMES: readonly string[] = [...Object.keys(GROUPS), 'group:openclaw', 'group:plugins'];

export const PROFILES = {
  minimal: ['session_status'],
  messaging: ['group:messaging', 'group:sessions'],
  coding: ['group:fs', 'group:runtime', 'group:web', 'group:sessions', 'group:memory', 'group:media', 'cron'],
  full: ['*'],
};

/** A tool, and the plugin that registered it. */
export interface NamedTool {
  name: string;
  plugin?: string;
}

function matches(entry: string, tool: NamedTool): boolean {
  const isBundled = [...FILES, ...RECALL, 'reminder'].includes(tool.name);
  if (entry === 'group:plugins') return !isBundled;
  if (entry === 'group:openclaw') return isListed(Object.keys(GROUPS), tool);
  if (entry.startsWith('group:')) return isListed(GROUPS[entry] ?? [], { name: tool.name });
  if (COUNTERPARTS[entry] === tool.name) return true;
  const pattern = entry.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*');
  return new RegExp(`^${pattern}$`, 'is').test(tool.name) || entry === tool.plugin?.toLowerCase();
}

/** Whether a list has the tool by its name, a wildcard, its group or its plugin's name, in any case. */
export function isListed(list: readonly string[], tool: NamedTool): boolean {
  return list.some((entry) => matches(entry.trim().toLowerCase(), tool));
}
