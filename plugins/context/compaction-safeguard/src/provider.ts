import type { CompactionParams, CompactionProvider, Logger, SummarizeParams } from '@threadkeep/sdk';
import { RejectedSummary, type Stage, summarizeWithModel } from '@threadkeep/summarize';
import { hashOf, swept } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { auditContent, auditStructure, auditSupport, isAbout, supportedSentences } from './audit.js';
import type { Settings } from './settings.js';

/** The sessions whose finished stages are remembered after a failure, and how long. Retries are at most 15 minutes apart. */
const UNFINISHED = { max: 100, ttl: 60 * 60_000 };

/** A model that reads the whole cached conversation may rightly speak of its end, and not of the end of what leaves. */
function auditEnding(
  summary: string,
  stage: Stage,
  { messages, conversation }: SummarizeParams,
  settings: Settings,
): string[] {
  const isStrict = settings.identifierPolicy === 'strict';
  const whole = stage.history === '' ? conversation?.request.messages : undefined;
  if (whole && auditContent(summary, whole, isStrict).length === 0) return [];
  return auditContent(summary, messages, isStrict);
}

async function writeChecked(stage: Stage, params: CompactionParams, settings: Settings, log: Logger): Promise<string> {
  const { enabled, maxRetries } = settings.qualityGuard;
  if (!enabled) return stage.ask();
  let summary = '';
  let usable: string | undefined;
  let problems: string[] = [];
  for (let attempt = 0; attempt <= (params.failedBefore ? 0 : maxRetries); attempt++) {
    summary = await stage.ask(
      attempt > 0 ? `Your last summary was rejected: ${problems.join('; ')}. Correct that.` : undefined,
    );
    problems = auditStructure(summary);
    if (problems.length === 0) problems = await auditSupport(summary, params);
    if (problems.length > 0) continue;
    usable = summary;
    problems = stage.isLast ? auditEnding(summary, stage, params, settings) : [];
    if (problems.length === 0) return summary;
    // It is being written to lower the bill, and the appendix has what it lacks.
    if (params.reason === 'provider') break;
  }
  if (!usable) {
    throw new RejectedSummary(
      `The summary failed the quality check: ${problems.join('; ')}. Set a stronger compaction.model, or the provider "extractive".`,
      isAbout(summary, params) ? supportedSentences(summary, params).join('\n') : undefined,
    );
  }
  // Only the content check failed, and the appendix quotes what it found missing, so the summary is still usable.
  log.info(
    { sessionKey: params.sessionKey },
    'The summary left out recent identifiers or the latest request, so they are appended word for word.',
  );
  return usable;
}

/** The built-in summariser: staged, and checked at every stage, since each one replaces all before it. */
export function createProvider(
  settings: Settings,
  log: Logger,
): CompactionProvider & { forget(sessionKey: string): void } {
  /** By session, then by a stage's input. A retry starts from the same message, so its early stages recur. */
  const unfinished = swept(new LRUCache<string, Map<string, string>>(UNFINISHED));
  return {
    id: 'safeguard',
    label: 'A structured summary by the model, staged and checked',
    forget: (sessionKey) => void unfinished.delete(sessionKey),
    async summarize(params) {
      const stages = unfinished.get(params.sessionKey) ?? new Map<string, string>();
      const written = new Map<string, string>();
      unfinished.set(params.sessionKey, written);

      const summary = await summarizeWithModel(params, async (stage) => {
        const input = hashOf(params.customInstructions, stage.notes, stage.history);
        const cached = stage.isLast ? undefined : stages.get(input);
        const text = cached ?? (await writeChecked(stage, params, settings, log));
        written.set(input, text);
        return text;
      });
      unfinished.delete(params.sessionKey);
      return summary;
    },
  };
}
