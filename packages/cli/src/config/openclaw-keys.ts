/**
 * OpenClaw's keys in the sections that matter here. They are never taken for misspellings, and any
 * other unknown key in these sections earns a warning.
 */
export const OPENCLAW_KEYS: Record<string, string> = {
  session:
    'scope dmScope identityLinks mainKey store reset resetByType resetByChannel resetTriggers idleMinutes sendPolicy typingMode typingIntervalSeconds writeLock agentToAgent threadBindings maintenance parentForkMaxTokens',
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

/** Keys of `agents.defaults` that people put higher up. */
export const OFTEN_MISPLACED = ['compaction', 'contextPruning', 'model', 'workspace'];
