// A caller's own settings for one answer. Unlike the config's `params`, none may be left out.
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { type AnswerSettings, modelName, type ModelRequest, ThreadkeepError } from '@threadkeep/sdk';
import type { Sampling } from '../config/target.js';

/** For each setting, the number that a body has for it, or else something truthy if the body has it. */
export type SentSettings = { [Name in Exclude<keyof AnswerSettings, 'strictTools'>]?: unknown };

/** What a model does unasked. These need no field, so a model that takes none can serve them. */
const DEFAULTS: Record<string, unknown> = {
  temperature: 1,
  topP: 1,
  frequencyPenalty: 0,
  presencePenalty: 0,
  toolChoice: 'auto',
  parallelToolCalls: true,
};

/** The settings that must be in the body. */
export function neededSettings({ settings = {}, tools }: ModelRequest): AnswerSettings {
  const { strictTools: _strict, ...needed } = settings;
  if (tools.length === 0 || needed.toolChoice === 'none') delete needed.parallelToolCalls;
  if (tools.length === 0 && needed.toolChoice === 'none') delete needed.toolChoice;
  return Object.fromEntries(
    Object.entries(needed).filter(([name, value]) => value !== undefined && value !== DEFAULTS[name]),
  );
}

/** The config's sampling, less what the caller has set. Some models take only one of `temperature` and `topP`. */
export function withoutOverridden(sampling: Sampling, { settings = {} }: ModelRequest): Sampling {
  const set = Object.entries(settings).flatMap(([name, value]) => (value === undefined ? [] : name));
  if (set.includes('stop')) set.push('stopSequences');
  if (set.includes('temperature') || (settings.topP ?? 1) !== 1) set.push('temperature', 'topP');
  return Object.fromEntries(Object.entries(sampling).filter(([name]) => !set.includes(name)));
}

export function toCallOptions(settings: AnswerSettings): Partial<LanguageModelV3CallOptions> {
  const { stop, toolChoice: choice, responseFormat, parallelToolCalls: _parallel, ...sampling } = settings;
  const { name, description, schema } = responseFormat ?? {};
  return {
    ...sampling,
    ...(stop && { stopSequences: stop }),
    ...(choice && {
      toolChoice: typeof choice === 'string' ? { type: choice } : { type: 'tool', toolName: choice.name },
    }),
    ...(responseFormat && { responseFormat: { type: 'json', name, description, schema } }),
  };
}

/** The SDKs drop or clamp what a model does not take, and warn only once the request has been sent and billed. */
export function checkSent(request: ModelRequest, sent: SentSettings): void {
  const lost = Object.entries(neededSettings(request))
    .filter(([name, value]) => {
      const found = sent[name as keyof SentSettings];
      return typeof value === 'number' ? found !== value : !found;
    })
    .map(([name]) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
  if (lost.length === 0) return;
  throw new ThreadkeepError(
    'UNSUPPORTED_SETTING',
    `${modelName(request.model)} cannot apply this request's ${lost.join(' and ')}. Leave that out, or use another model.`,
  );
}
