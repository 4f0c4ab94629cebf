import { createHash } from 'node:crypto';
import type { AnswerSettings, ModelRequest } from '@threadkeep/sdk';
import { neededSettings, withoutOverridden } from './answer-settings.js';
import { type Adapter, isFromModel } from './apis/adapter.js';
import { clampLevel, type Level, parseLevel } from './levels.js';
import type { Params, Sampling } from './params.js';
import { withoutImages, withoutReasoning, withoutTools } from './plain.js';
import type { Feature, Quirks } from './quirks.js';
import type { Target } from './target.js';

const LONGEST_CACHE_KEY = 64;

/** What one attempt sends: the request and the config, less what the model does not take. */
export interface Plan {
  request: ModelRequest;
  /** Bounds the thinking and the answer together. */
  cap?: number;
  /** What a thinking budget follows from, whatever this request's own cap is. */
  steadyCap: number;
  /** One that the model takes. Absent, the model does as it does by default. */
  level?: Level;
  /** No thinking is wanted, though `level` may be the lowest that there is. */
  wantsNoThinking: boolean;
  /** Absent when nothing is to be cached. */
  cache?: { key: string; isLong: boolean };
  /** The config's, which may be left out. */
  sampling: Sampling;
  /** The caller's, which may not. */
  settings: AnswerSettings;
  /** What the server has refused. */
  refused: ReadonlySet<Feature>;
}

interface Given extends Pick<Plan, 'cap' | 'steadyCap'> {
  target: Target;
  adapter: Adapter;
  params: Params;
  quirks: Quirks;
}

function wantedLevel(request: ModelRequest, { target, adapter, quirks }: Given): Level | undefined {
  if (quirks.refused.has('responses') && request.tools.length > 0) return 'off';
  const level = parseLevel(request.thinkingLevel);
  // A listed model is asked to think only if its entry says that it can.
  if (level !== 'off') return !target.entry || target.entry.reasoning ? level : undefined;
  if (quirks.refused.has('thinking off')) return undefined;
  if (!adapter.guessesThinkingOff || quirks.thinks) return level;
  const hasThought = request.messages.some(
    (message) =>
      message.role === 'assistant' &&
      isFromModel(message, target) &&
      message.content.some((block) => block.type === 'thinking'),
  );
  return hasThought ? level : undefined;
}

function cacheFor({ cache }: ModelRequest, { params, quirks }: Given): Plan['cache'] {
  if (!cache || params.cacheRetention === 'none') return undefined;
  return {
    key: cache.key.length > LONGEST_CACHE_KEY ? createHash('sha256').update(cache.key).digest('hex') : cache.key,
    isLong: params.cacheRetention === 'long' && !quirks.refused.has('long cache'),
  };
}

export function planCall(asked: ModelRequest, given: Given): Plan {
  const { target, adapter, params, cap, steadyCap } = given;
  const { refused } = given.quirks;
  const canSee = !refused.has('images') && (target.entry?.input?.includes('image') ?? true);
  let request = canSee ? asked : withoutImages(asked);
  if (refused.has('tools')) request = withoutTools(request);
  if (refused.has('stored reasoning')) request = withoutReasoning(request);
  const wanted = wantedLevel(request, given);
  const levels = adapter.levels.filter((level) => !refused.has(`thinking level ${level}`));
  const sampling = Object.entries(withoutOverridden(params.sampling, request));
  return {
    request,
    cap,
    steadyCap,
    level: wanted && clampLevel(wanted, levels),
    wantsNoThinking: wanted === 'off',
    cache: cacheFor(request, given),
    sampling: Object.fromEntries(sampling.filter(([name]) => !refused.has(name as Feature))),
    settings: neededSettings(request),
    refused,
  };
}
