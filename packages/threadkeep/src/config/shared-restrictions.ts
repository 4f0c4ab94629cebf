// The restricting keys that belong to no one plugin. They are checked whichever plugins run.
import type { RestrictingKeys } from '@threadkeep/sdk';

const USE_TOOL_LISTS = 'remove it, and restrict the agent with tools.deny or agents.list[].tools';

/** No bundled plugin enforces these. */
export const UNSUPPORTED_KEYS: readonly RestrictingKeys[] = [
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
    isMoot: (at, path) =>
      Boolean(at(...path.slice(0, -1), 'workspaceAccess') ?? at('agents', 'defaults', 'sandbox', 'workspaceAccess')),
    fix: 'there is no sandbox, so set workspaceAccess beside it to "none", "ro" or "rw"',
  },
  { path: /^agents\.(defaults|list\.\d+)\.sandbox\.tools$/, fix: USE_TOOL_LISTS },
  {
    path: /^channels\..+\.(tools|toolsBySender)$/,
    fix: 'remove it, and use bindings to give that chat an agent with its own agents.list[].tools',
  },
  {
    path: /^channels\.defaults\.groupPolicy$/,
    harmless: ['open', 'allowlist'],
    fix: 'move it to each channel, as in channels.telegram.groupPolicy',
  },
  { path: /^gateway\.mode$/, harmless: ['local'], fix: 'remove it, and reach a remote gateway with --url' },
  {
    path: /^(proxy|secrets\.egressProxy)$/,
    isMoot: (at, path) => at(...path, 'enabled') === false,
    fix: 'Threadkeep would connect without it, so remove it, and limit outgoing traffic in the network',
  },
  {
    path: /^models\.providers\..+\.request\.(proxy|tls|allowPrivateNetwork)$/,
    harmless: [true],
    fix: 'Threadkeep would connect without it, so remove it, or name a relay as the provider’s baseUrl',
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
    path: /^bindings\.\d+\.match\.(roles|teamId)$/,
    harmless: [[]],
    fix: 'match by accountId, guildId or peer instead',
  },
  { path: /^bindings\.\d+\.session\.dmScope$/, harmless: ['main'], fix: 'move it to session.dmScope' },
  {
    path: /^(messages|(messages|agents\.list\.\d+)\.groupChat)\.visibleReplies$/,
    harmless: ['automatic', true],
    fix: 'remove it if every answer but NO_REPLY may be sent to the chat',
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
    path: /^(media|attachments)\.ttlHours$/,
    fix: 'attachments stay as long as their transcripts, so remove it, and set session.maintenance',
  },
  { path: /^security\.(?!audit$|installPolicy$)[^.]+$/, fix: 'Threadkeep does not know it, so remove it' },
];

const CHANNEL =
  'name capabilities markdown commands customCommands configWrites execApprovals actions defaultTo defaultAccount ' +
  'dm dms direct dmHistoryLimit textChunkLimit chunkMode maxLinesPerMessage blockStreaming blockStreamingCoalesce ' +
  'draftChunk streamMode nativeStreaming richMessages replyToMode replyToModeByChatType thread threadBindings ' +
  'responsePrefix ackReaction ackReactionScope reactionNotifications reactionLevel reactionAllowlist joinIntro postAs ' +
  'linkPreview unfurlLinks unfurlMedia suppressEmbeds errorPolicy errorCooldownMs silentErrorReplies autoTopicLabel ' +
  'heartbeat heartbeatVisibility healthMonitor retry network timeoutSeconds mediaGroupFlushMs pollingStallThresholdMs ' +
  'webhookUrl webhookSecret webhookPath webhookHost webhookPort webhookCertPath trustedLocalFileRoots signingSecret ' +
  'socketMode relay userToken userTokenReadOnly slashCommand applicationId gatewayInfoTimeoutMs gatewayReadyTimeoutMs ' +
  'gatewayRuntimeReadyTimeoutMs inboundWorker eventQueue allowBots botLoopProtection dangerouslyAllowNameMatching ' +
  'mentionAliases mentionPatterns implicitMentions agentComponents ui voice pluralkit presenceEvents activity ' +
  'activities activityType activityUrl status autoPresence';
const CHAT =
  'slug skills ingest disableAudioPreflight errorPolicy errorCooldownMs reactionNotifications presenceEvents allowBots ' +
  'botLoopProtection replyToMode implicitMentions autoThread autoThreadName autoArchiveDuration';
const TOOLS =
  'web media links sessions sessions_spawn message agentToAgent elevated exec fs github loopDetection subagents ' +
  'sandbox experimental toolSearch codeMode swarm updatePlan';
const SANDBOX = 'backend scope workspaceRoot sessionToolsVisibility perSession docker ssh browser prune';

/**
 * See `Restrictions.guardedSections`. A key is safe to ignore if it tunes or permits something, or restricts a feature
 * that Threadkeep lacks. An account's sections go by their channel's paths.
 */
export const GUARDED_SECTIONS: Readonly<Record<string, string>> = {
  commands:
    'native nativeSkills bash bashForegroundMs config mcp plugins debug restart useAccessGroups ownerDisplay ' +
    'ownerDisplaySecret',
  tools: TOOLS,
  'agents.list.*.tools': TOOLS,
  'agents.defaults.sandbox': SANDBOX,
  'agents.list.*.sandbox': SANDBOX,
  'bindings.*.match': '',
  'session.sendPolicy': '',
  'session.sendPolicy.rules.*': '',
  'session.sendPolicy.rules.*.match': '',
  'channels.*': CHANNEL,
  'channels.*.dm': 'threadReplies replyToMode groupEnabled groupChannels',
  'channels.*.groups.*': CHAT,
  'channels.*.groups.*.topics.*': CHAT,
  'channels.*.channels.*': CHAT,
  'channels.*.guilds.*': CHAT,
  'channels.*.guilds.*.channels.*': CHAT,
};
