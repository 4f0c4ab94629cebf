import type { Config } from './config.js';

/** Config keys that take something away, so that ignoring them would allow what the operator forbade. */
export interface RestrictingKeys {
  /** Matches a dotted path, in which an array's element is its index. */
  path: RegExp;
  /** Values that forbid nothing, besides `null`, and a text or an object that is empty. */
  harmless?: readonly unknown[];
  /** Whether the rest of the config leaves the key nothing to restrict. */
  isMoot?(config: Config, path: readonly string[]): boolean;
  /** The plugin whose work it restricts, if the path does not tell. */
  plugin?: string;
  fix: string;
}

export const at = (config: Config, ...path: string[]): unknown =>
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
  {
    path: /^gateway\.tls$/,
    harmless: [false],
    isMoot: (config) => at(config, 'gateway', 'tls', 'enabled') === false,
    fix: 'the gateway serves plain HTTP, so remove it, keep gateway.bind on loopback, and put a proxy with TLS in front',
  },
  {
    path: /^gateway\.auth\.mode$/,
    harmless: ['token', 'none'],
    fix: 'the gateway always asks for a token, so set it to "token"',
  },
  {
    path: /^gateway\.auth\.(password|trustedProxy)$/,
    isMoot: (config) => at(config, 'gateway', 'auth', 'mode') === 'token',
    fix: 'the gateway always asks for a token, so remove it, and set gateway.auth.token',
  },
  {
    path: /^gateway\.(roles|auth\.identityScopes)$/,
    fix: 'remove it if everyone who holds the gateway’s token may do everything',
  },
  {
    path: /^gateway\.(auth\.rateLimit|http\.securityHeaders\.[^.]+)$/,
    harmless: [false],
    fix: 'remove it, and have a proxy in front of the gateway do this',
  },
  {
    path: /^gateway\.http\.endpoints\.chatCompletions\.[^.]+$/,
    harmless: [true],
    isMoot: (config, path) =>
      at(config, 'gateway', 'endpoint', 'enabled') === false || at(config, ...path.slice(0, -1), 'enabled') === false,
    fix: 'remove it, or turn OpenAI’s chat API off with gateway.endpoint.enabled: false',
  },
  { path: /^gateway\.mode$/, harmless: ['local'], fix: 'remove it, and reach a remote gateway with --url' },
  {
    path: /^gateway\.reload\.mode$/,
    harmless: ['hot', 'hybrid', 'restart'],
    fix: 'remove it if the gateway may apply the config file whenever that is saved',
  },
  {
    path: /^(proxy|secrets\.egressProxy)$/,
    isMoot: (config, path) => at(config, ...path, 'enabled') === false,
    fix: 'Threadkeep would connect without it, so remove it, and limit outgoing traffic in the network',
  },
  {
    path: /^channels\.(telegram|slack|discord)\.(accounts\.[^.]+\.)?proxy$/,
    isMoot: isChannelOff,
    fix: 'Threadkeep would connect without it, so remove it, or name a relay as the channel’s apiRoot',
  },
  {
    path: /^models\.providers\..+\.request\.(proxy|tls|allowPrivateNetwork)$/,
    harmless: [true],
    fix: 'Threadkeep would connect without it, so remove it, or name a relay as the provider’s baseUrl',
  },
  {
    path: /^mcp\.servers\..+\.(clientCert|clientKey)$/,
    isMoot: isServerOff,
    fix: 'Threadkeep would connect without it, so remove it, or name a relay as the server’s url',
  },
  {
    path: /^agents\.(defaults|list\.\d+)\.modelPolicy\.[^.]+$/,
    harmless: [[], ['*']],
    fix: 'remove it if the owner may choose any model; other senders get only the agent’s models and agents.defaults.models',
  },
  {
    path: /^channels\.modelByChannel\.[^.]+$/,
    fix: 'remove it, and use bindings to give that chat an agent with its own model',
  },
  {
    path: /^channels\.telegram\..+\.topics\.[^.]+\.agentId$/,
    isMoot: isChannelOff,
    fix: 'remove it, and use bindings to give the whole chat to that agent',
  },
  {
    path: /^channels\.telegram\..+\.requireTopic$/,
    harmless: [false],
    isMoot: isChannelOff,
    fix: 'remove it if that sender may write outside topics',
  },
  {
    path: /^bindings\.\d+\.match\.(roles|teamId)$/,
    harmless: [[]],
    fix: 'match by accountId, guildId or peer instead',
  },
  { path: /^bindings\.\d+\.session\.dmScope$/, harmless: ['main'], fix: 'move it to session.dmScope' },
  {
    path: /^agents\.(defaults|list\.\d+)\.heartbeat\.directPolicy$/,
    harmless: ['allow'],
    plugin: 'heartbeat',
    fix: 'remove it, and set the heartbeat’s target to "none", or to a group',
  },
  {
    path: /^channels\..+\.(heartbeat|heartbeatVisibility)\.showAlerts$/,
    harmless: [true],
    isMoot: isChannelOff,
    plugin: 'heartbeat',
    fix: 'remove it, and set the heartbeat’s target to "none", or to another channel',
  },
  {
    path: /^(messages|(messages|agents\.list\.\d+)\.groupChat)\.visibleReplies$/,
    harmless: ['automatic', true],
    fix: 'remove it if every answer but NO_REPLY may be sent to the chat',
  },
  {
    path: /^(agents\.(defaults|list\.\d+)\.)?(memorySearch|memory\.search)\.(enabled|sources|experimental\.sessionMemory)$/,
    harmless: [true],
    isMoot: (config, path) => [at(config, ...path)].flat().includes('sessions'),
    plugin: 'recall',
    fix: ADD_TOOL_POLICY,
  },
  {
    path: /^plugins\.slots\.memory$/,
    isMoot: (config, path) => !/^\s*none\s*$/i.test(String(at(config, ...path))),
    plugin: 'recall',
    fix: ADD_TOOL_POLICY,
  },
  {
    path: /^plugins\.entries\..+\.(hooks|subagent|llm)\.allow\w+$/,
    harmless: [true, ['*']],
    fix: 'a plugin that runs can do everything, so remove it, or turn the plugin off',
  },
  {
    path: /^logging\.redactPatterns$/,
    harmless: [[]],
    fix: 'remove it if it is enough that the log leaves out the keys and tokens of the config and the environment',
  },
  {
    path: /^session\.maintenance\.preserveRecent$/,
    harmless: [false],
    plugin: 'maintenance',
    fix: 'remove it, and keep sessions with pruneAfter and maxEntries, or with mode: "warn"',
  },
  {
    path: /^(media|attachments)\.ttlHours$/,
    fix: 'attachments stay as long as their transcripts, so remove it, and set session.maintenance',
  },
  { path: /^security\.(?!audit$|installPolicy$)[^.]+$/, fix: 'Threadkeep does not know it, so remove it' },
];

/** The plugin or channel that a key is about, as far as its path tells. */
export function subjectOf(config: Config, [section, second = '', third]: readonly string[]): unknown {
  switch (section) {
    case 'channels':
      if (second === 'modelByChannel') return third;
      return second === 'defaults' ? undefined : second;
    case 'bindings':
      return at(config, section, second, 'match', 'channel');
    case 'plugins':
      return second === 'entries' ? third : undefined;
    case 'gateway':
    case 'hooks':
      // `gateway.mode` says that commands should not run here at all.
      return second === 'mode' ? undefined : 'gateway';
    case 'commands':
    case 'mcp':
      return section;
    default:
      return undefined;
  }
}
