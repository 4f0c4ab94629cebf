// Finds the keys of a config that no plugin reads: misspelt ones, and those that are ignored.
import type { Config, Mount } from '@threadkeep/kernel';
import { fieldsOf } from '@threadkeep/util';
import { distance } from 'fastest-levenshtein';
import { alternativesOf, type Shape, shapeOf, shapesUnder } from './config-shape.js';
import { type ConfigFile, invalidConfig } from './file.js';
import { SERVICE_SECTIONS, type Tolerate } from './lacking.js';

/** Sections whose schema lets OpenClaw's other keys through, and whose plugin does nothing with them. */
const LENIENT = /^(agents\.defaults\.models|models\.providers)\./;

/**
 * OpenClaw's keys in the sections that matter here. They are never taken for misspellings, and any
 * other unknown key in these sections earns a warning.
 */
const OPENCLAW_KEYS: Record<string, string> = {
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
const OPENCLAW_CHANNEL_KEYS = ['dms', 'dmHistoryLimit'];

/** Keys of `agents.defaults` that people put higher up. */
const OFTEN_MISPLACED = ['compaction', 'contextPruning', 'model', 'workspace'];

/** The known name that `name` is probably a misspelling of. */
export function likelyMeant(name: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const ranked = known
    .map((candidate) => ({ candidate, edits: distance(plain(name), plain(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  return ranked.find(({ edits }) => edits <= (name.length < 5 ? 1 : 2))?.candidate;
}

/** The unset variables in keys that the mounts read. */
export function unsetUnder(file: ConfigFile, mounts: readonly Mount[]): ConfigFile['unset'] {
  if (file.unset.length === 0) return [];
  const shapes = mounts.map((mount) => shapeOf(mount, file.config));
  return file.unset.filter(({ path }) => path.reduce(shapesUnder, shapes).length > 0);
}

/** How a command that only reads checks the config. */
interface Lenience {
  tolerate: Tolerate;
  /** What the storage reads. Without it, the wrong sessions would be shown. */
  needed: readonly Mount[];
}

/**
 * Refuses a config with a misspelt key, or with an unset variable in a key that is read. Other unknown
 * keys are taken for OpenClaw's. Returns warnings.
 */
export function checkConfig(file: ConfigFile, mounts: readonly Mount[], lenience?: Lenience): string[] {
  const problems: string[] = [];
  const warnings: string[] = [];
  const note = (problem: string, isTolerable: boolean): void => {
    if (lenience && isTolerable) lenience.tolerate(`In ${file.path}, ${problem}.`);
    else problems.push(problem);
  };

  const visit = (value: unknown, path: string[], shapes: Shape[]): void => {
    if (typeof value !== 'object' || !value) return;
    const section = path.join('.');
    const known = shapes.flatMap(alternativesOf).flatMap((shape) => Object.keys(shape.properties ?? {}));
    // An account takes its channel's keys.
    const theirs = OPENCLAW_KEYS[section.replace(/^(channels\.\w+)\.accounts\.[^.]+$/, '$1')]?.split(' ');
    for (const [key, item] of Object.entries(value)) {
      const name = [...path, key].join('.');
      const inner = shapesUnder(shapes, key);
      if (inner.length > 0) visit(item, [...path, key], inner);
      if (inner.length > 0 || item === undefined || theirs?.includes(key)) continue;
      if (path[0] === 'channels' && OPENCLAW_CHANNEL_KEYS.includes(key)) continue;
      const meant = likelyMeant(key, known);
      if (OFTEN_MISPLACED.includes(key) && ['', 'agents'].includes(section))
        problems.push(`${name} belongs at agents.defaults.${key}`);
      else if (meant)
        note(`${name} is not a setting; rename it to "${meant}"`, SERVICE_SECTIONS.includes(path[0] ?? ''));
      else if (theirs || (known.length > 0 && /^plugins\.entries\..*\.config$/.test(section)))
        warnings.push(`${name} in ${file.path} is not a setting, and is ignored.`);
    }
  };
  const shapes = mounts.map((mount) => shapeOf(mount, file.config));
  visit(file.config, [], shapes);

  const needed = unsetUnder(file, lenience?.needed ?? []);
  for (const unset of unsetUnder(file, mounts))
    note(`${unset.path.join('.')} needs the environment variable ${unset.name}; set it`, !needed.includes(unset));
  if (problems.length > 0) throw invalidConfig(file.asWritten(problems.join('; ')), file.path);
  return warnings;
}

/** A schema such as `z.unknown()` hands its plugin the whole value. */
function takesAnything(shape: Shape): boolean {
  const { type, anyOf, oneOf, allOf, properties, additionalProperties, items } = shape;
  const isBare = !anyOf && !oneOf && !allOf && !properties && !additionalProperties && !items;
  return isBare && [undefined, 'object', 'array'].includes(type as string | undefined);
}

function leavesOf(value: unknown, name: string): string[] {
  const entries = Object.entries(fieldsOf(value));
  return entries.length > 0 ? entries.flatMap(([key, item]) => leavesOf(item, `${name}.${key}`)) : [name];
}

/** The keys that no mount reads, grouped by the unread section that they are in. */
export function ignoredKeys(config: Config, mounts: readonly Mount[]): string[][] {
  function visit(section: object, path: string[], shapes: Shape[]): string[][] {
    return Object.entries(section).flatMap(([key, value]: [string, unknown]) => {
      const name = [...path, key].join('.');
      const inner = shapesUnder(shapes, key);
      const isOpaque = inner.flatMap(alternativesOf).some(takesAnything);
      if (inner.length === 0 || (isOpaque && LENIENT.test(name))) return [leavesOf(value, name)];
      return typeof value === 'object' && value && !isOpaque ? visit(value, [...path, key], inner) : [];
    });
  }
  // The file's schema is for editors.
  const { $schema: _schema, ...settings } = config;
  const shapes = mounts.map((mount) => shapeOf(mount, config));
  return visit(settings, [], shapes);
}
