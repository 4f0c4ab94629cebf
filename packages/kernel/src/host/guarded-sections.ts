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
 * The sections that decide who may do what. In these, a key that no plugin reads may be a restriction that is newer
 * than `RESTRICTING_KEYS`, so it is refused. Each section lists the keys that are known to be safe to ignore: they tune
 * or permit something, or restrict a feature that Threadkeep lacks.
 *
 * `*` stands for any one key. An account's sections go by their channel's paths.
 */
export const GUARDED_SECTIONS: Readonly<Record<string, string>> = {
  gateway:
    'remote tailscale trustedProxies allowRealIpFallback publicOrigin reload http tools nodes push portals terminal ' +
    'cliAgents webchat handshakeTimeoutMs channelHealthCheckMinutes channelStaleEventThresholdMinutes ' +
    'channelMaxRestartsPerHour',
  'gateway.auth': 'allowTailscale',
  'gateway.endpoint': '',
  'gateway.controlUi':
    'basePath root embedSandbox allowExternalEmbedUrls chatMessageMaxWidth allowInsecureAuth experimental environment ' +
    'dangerouslyAllowHostHeaderOriginFallback dangerouslyDisableDeviceAuth communityInvite github sessionObserver ' +
    'automaticallyFetchFavicons',
  hooks: 'path defaultSessionKey presets transformsDir mappings gmail internal',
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
  'mcp.servers.*': 'type name description timeout autoApprove alwaysAllow supportsParallelToolCalls sslVerify',
  'mcp.servers.*.toolFilter': '',
};
