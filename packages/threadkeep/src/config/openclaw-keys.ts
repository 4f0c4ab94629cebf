/**
 * OpenClaw's keys in the sections that matter here. They are never taken for misspellings, and any
 * other unknown key in these sections earns a warning.
 */
export const OPENCLAW_KEYS: Record<string, string> = {
  '': '$schema meta env wizard diagnostics logging cli crestodian update browser ui secrets auth accessGroups acp models nodeHost agents tools bindings broadcast audio media messages commands approvals session cron commitments hooks web channels discovery canvasHost talk gateway memory mcp skills plugins surfaces proxy',
  gateway:
    'port mode bind customBindHost controlUi auth trustedProxies allowRealIpFallback tools webchat handshakeTimeoutMs channelHealthCheckMinutes channelStaleEventThresholdMinutes channelMaxRestartsPerHour tailscale remote reload tls http push nodes',
  'channels.telegram':
    'name capabilities execApprovals markdown enabled commands customCommands configWrites dmPolicy botToken tokenFile replyToMode dm groups allowFrom defaultTo groupAllowFrom groupPolicy contextVisibility historyLimit dmHistoryLimit dms direct textChunkLimit streaming mediaMaxMb timeoutSeconds mediaGroupFlushMs pollingStallThresholdMs retry network proxy webhookUrl webhookSecret webhookPath webhookHost webhookPort webhookCertPath actions threadBindings reactionNotifications reactionLevel heartbeat healthMonitor linkPreview silentErrorReplies responsePrefix ackReaction errorPolicy errorCooldownMs apiRoot trustedLocalFileRoots autoTopicLabel accounts defaultAccount',
  session:
    'scope dmScope identityLinks mainKey store reset resetByType resetByChannel resetTriggers idleMinutes sendPolicy typingMode typingIntervalSeconds writeLock agentToAgent threadBindings maintenance parentForkMaxTokens',
  cron: 'enabled store maxConcurrentRuns sessionRetention runLog retry webhook webhookToken failureAlert failureDestination',
  'session.reset': 'mode atHour idleMinutes',
  'session.maintenance':
    'mode pruneAfter pruneDays maxEntries resetArchiveRetention maxDiskBytes highWaterBytes rotateBytes',
  'agents.defaults.compaction':
    'mode provider model reserveTokens reserveTokensFloor keepRecentTokens maxHistoryShare recentTurnsPreserve customInstructions identifierPolicy identifierInstructions qualityGuard midTurnPrecheck postIndexSync postCompactionSections timeoutSeconds truncateAfterCompaction maxActiveTranscriptBytes notifyUser memoryFlush',
  'agents.defaults.compaction.memoryFlush':
    'enabled model softThresholdTokens forceFlushTranscriptBytes prompt systemPrompt',
  'agents.defaults.contextPruning':
    'mode ttl keepLastAssistants softTrimRatio hardClearRatio minPrunableToolChars softTrim hardClear tools',
};

/** Keys of any of its channels that look like misspellings of ours. */
export const OPENCLAW_CHANNEL_KEYS = ['dms', 'dmHistoryLimit'];

/** Keys of `agents.defaults` that people put higher up. */
export const OFTEN_MISPLACED = ['compaction', 'contextPruning', 'model', 'workspace'];
