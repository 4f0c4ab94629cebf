import type { Config } from './config.js';

/** Config keys that take something away, so that ignoring them would allow what the operator forbade. */
export interface RestrictingKeys {
  /** Matches a dotted path, in which an array's element is its index. */
  path: RegExp;
  /** Values that forbid nothing, besides `null` and an object that is empty. */
  harmless?: readonly unknown[];
  /** Whether the rest of the config leaves the key nothing to restrict. */
  isMoot?(config: Config, path: readonly string[]): boolean;
  fix: string;
}

const at = (config: Config, ...path: string[]): unknown =>
  path.reduce<unknown>((section, key) => Reflect.get(Object(section) as object, key), config);

const isChannelOff: RestrictingKeys['isMoot'] = (config, [, channel = '']) =>
  at(config, 'channels', channel, 'enabled') === false;

const hasNoSlack: RestrictingKeys['isMoot'] = (config) =>
  !at(config, 'channels', 'slack') || at(config, 'channels', 'slack', 'enabled') === false;

const isServerOff: RestrictingKeys['isMoot'] = (config, [, , server = '']) =>
  at(config, 'mcp', 'servers', server, 'enabled') === false ||
  at(config, 'mcp', 'servers', server, 'disabled') === true;

const ADD_TOOL_POLICY = 'add the "tool-policy" plugin (`toolPolicy`), or do not turn it off';
const USE_TOOL_LISTS = 'remove it, and restrict the agent with tools.deny or agents.list[].tools';

export const RESTRICTING_KEYS: readonly RestrictingKeys[] = [
  { path: /^(agents\.list\.\d+\.)?tools\.profile$/, harmless: ['full'], fix: ADD_TOOL_POLICY },
  { path: /^(agents\.list\.\d+\.)?tools\.allow$/, harmless: [['*']], fix: ADD_TOOL_POLICY },
  { path: /^(agents\.list\.\d+\.)?tools\.deny$/, harmless: [[]], fix: ADD_TOOL_POLICY },
  {
    path: /^(agents\.list\.\d+\.)?tools\.(byProvider|toolsBySender|gatewayPolicy|(sandbox|subagents)\.tools)$/,
    fix: USE_TOOL_LISTS,
  },
  {
    path: /^agents\.(defaults\.)?tools\.(profile|allow|deny|byProvider|toolsBySender)$/,
    harmless: ['full'],
    fix: 'move it to tools, or to the agent’s entry in agents.list',
  },
  {
    // In OpenClaw, a sandbox hides the workspace unless `workspaceAccess` says otherwise.
    path: /^agents\.(defaults|list\.\d+)\.sandbox\.mode$/,
    harmless: ['off'],
    isMoot: (config, path) =>
      Boolean(
        at(config, ...path.slice(0, -1), 'workspaceAccess') ??
          at(config, 'agents', 'defaults', 'sandbox', 'workspaceAccess'),
      ),
    fix: 'there is no sandbox, so set workspaceAccess beside it to "none", "ro" or "rw"',
  },
  { path: /^agents\.(defaults|list\.\d+)\.sandbox\.tools$/, fix: USE_TOOL_LISTS },
  {
    path: /^channels\..+\.(tools|toolsBySender)$/,
    isMoot: isChannelOff,
    fix: 'remove it, and use bindings to give that chat an agent with its own agents.list[].tools',
  },
  {
    path: /^channels\.telegram\.(accounts\.[^.]+\.)?(groups\..+\.groupPolicy|(direct|dms)\..+\.(groupPolicy|dmPolicy|allowFrom|groupAllowFrom|enabled))$/,
    harmless: ['open', true, ['*']],
    isMoot: isChannelOff,
    fix: 'use allowFrom and the policies directly under channels.telegram, or a group’s enabled and allowFrom',
  },
  {
    path: /^channels\.slack\.(.+\.)?(requireMentionInBotThreads|ignoreOtherMentions)$/,
    harmless: [false],
    isMoot: isChannelOff,
    fix: 'remove it, and use requireMention and channels.slack.thread.requireExplicitMention',
  },
  {
    path: /^channels\.(slack|defaults)\.(.+\.)?implicitMentions\.(replyToBot|threadParticipation)$/,
    harmless: [true],
    isMoot: hasNoSlack,
    fix: 'remove it, and set channels.slack.thread.requireExplicitMention',
  },
  {
    path: /^channels\.(slack|defaults)\.(.+\.)?contextVisibility$/,
    harmless: ['all'],
    isMoot: hasNoSlack,
    fix: 'remove it if the model may read what a sender replies to or forwards, whoever wrote that',
  },
  {
    path: /^channels\.(discord|telegram)\.(accounts\.[^.]+\.)?contextVisibility$/,
    harmless: ['all'],
    isMoot: isChannelOff,
    fix: 'remove it if the model may read what an admitted sender replies to or forwards, whoever wrote that',
  },
  {
    path: /^channels\.defaults\.groupPolicy$/,
    harmless: ['open', 'allowlist'],
    fix: 'move it to each channel, as in channels.telegram.groupPolicy',
  },
  {
    path: /^commands\.text$/,
    harmless: [true],
    fix: 'remove it; plugins.deny: ["commands"] turns chat commands off',
  },
  {
    path: /^hooks\.(allowedAgentIds|allowedSessionKeyPrefixes|allowRequestSessionKey)$/,
    harmless: [true, ['*']],
    isMoot: (config) => at(config, 'hooks', 'enabled') === false,
    fix: 'remove it if hooks.token may reach any agent’s "hook:" sessions, or set hooks.enabled to false',
  },
  {
    path: /^mcp\.servers\..+\.codex\.(defaultToolsApprovalMode|default_tools_approval_mode)$/,
    harmless: ['approve'],
    isMoot: isServerOff,
    fix: 'nobody is asked before a call, so remove it, and leave tools out with the server’s toolFilter',
  },
  {
    // Other programs' names for a filter, which come along when a server's entry is pasted.
    path: /^mcp\.servers\..+\.(tools|(allowed|enabled|include|blocked|disabled|exclude)(Tools|_tools))$/,
    harmless: [['*']],
    isMoot: (config, path) =>
      path.length !== 4 ||
      isServerOff(config, path) ||
      (/^(blocked|disabled|exclude)/.test(path[3] ?? '') && String(at(config, ...path)) === ''),
    fix: 'move it to the server’s toolFilter.include or toolFilter.exclude',
  },
  { path: /^session\.sendPolicy$/, fix: 'add the "delivery" plugin, or do not turn it off' },
];
