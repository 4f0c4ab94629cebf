import { duration, type Message, type Shape, type View, type ViewChange, z } from '@threadkeep/sdk';
import { applyTrim, cacheLifetime, imagesOf, textOf, toolCalls, trimFor } from '@threadkeep/transcript';
import { matchesWildcards } from '@threadkeep/util';

const count = z.int().nonnegative();
const ratio = z.number().min(0).max(1);

export const pruningSchema = z.object({
  mode: z
    .enum(['off', 'cache-ttl'])
    .default('off')
    .describe('`cache-ttl` trims old tool results once the prompt cache has expired anyway.'),
  ttl: duration('m')
    .optional()
    .describe('The silence after which the cache counts as expired; by default the lifetime of the model’s cache.'),
  keepLastAssistants: count.default(3).describe('Results after this many of the latest responses stay whole.'),
  softTrimRatio: ratio.default(0.3).describe('The share of the window from which long results are shortened.'),
  hardClearRatio: ratio.default(0.5).describe('The share from which results are cleared, oldest first.'),
  minPrunableToolChars: count
    .default(50_000)
    .describe('Nothing is cleared unless old results have this many characters.'),
  softTrim: z
    .object({ maxChars: count.default(4000), headChars: count.default(1500), tailChars: count.default(1500) })
    .prefault({})
    .describe('A result above `maxChars` keeps only its head and tail.'),
  hardClear: z
    .object({
      enabled: z.boolean().default(true),
      placeholder: z.string().trim().min(1).default('[An old tool result was cleared.]'),
    })
    .prefault({}),
  tools: z
    .object({ allow: z.array(z.string()).default([]), deny: z.array(z.string()).default([]) })
    .prefault({})
    .describe('Tool names; `*` matches anything.'),
});

type Settings = z.output<typeof pruningSchema>;

const CHARS_PER_TOKEN = 4;
const IMAGE_CHARS = 8000;

const charsOf = (message: Message): number =>
  textOf(message).length + JSON.stringify(toolCalls(message)).length + imagesOf(message).length * IMAGE_CHARS;

const matches = (patterns: string[], name: string): boolean =>
  patterns.some((pattern) => matchesWildcards(pattern, name));

/** The old tool results to shorten or clear now. None while the prompt cache is alive. */
export function planPruning(view: View, settings: Settings, contextWindow: number): ViewChange[] {
  if (view.cache.idleMs < (settings.ttl ?? cacheLifetime(view.model))) return [];
  const { entries } = view;
  const { keepLastAssistants, softTrim, hardClear, tools } = settings;
  const responses = entries.flatMap(({ shown }, index) => (shown.role === 'assistant' ? [index] : []));
  if (responses.length < keepLastAssistants) return [];

  const start = entries.findIndex(({ shown }) => shown.role === 'user' || shown.role === 'compactionSummary');
  const end = keepLastAssistants > 0 ? responses.at(-keepLastAssistants) : responses.at(-1);
  const candidates = entries.slice(start, end ?? 0).flatMap(({ id, message, shown, shape }) => {
    const allowed =
      message.role === 'toolResult' &&
      shape.show !== 'withheld' &&
      !matches(tools.deny, message.toolName) &&
      (tools.allow.length === 0 || matches(tools.allow, message.toolName));
    return allowed ? [{ id, message, chars: charsOf(shown) }] : [];
  });

  const changes = new Map<string, ViewChange>();
  let total = entries.reduce((sum, { shown }) => sum + charsOf(shown), 0);
  const reaches = (share: number): boolean => total >= share * contextWindow * CHARS_PER_TOKEN;
  const reshape = (candidate: (typeof candidates)[number], shape: Shape): void => {
    const saved = candidate.chars - charsOf(applyTrim(candidate.message, trimFor(shape)));
    if (saved <= 0) return;
    changes.set(candidate.id, { id: candidate.id, ...shape });
    candidate.chars -= saved;
    total -= saved;
  };
  if (!reaches(settings.softTrimRatio)) return [];
  const shortened: Shape = { show: 'shortened', head: softTrim.headChars, tail: softTrim.tailChars };
  for (const candidate of candidates) if (candidate.chars > softTrim.maxChars) reshape(candidate, shortened);
  if (hardClear.enabled && candidates.reduce((sum, { chars }) => sum + chars, 0) >= settings.minPrunableToolChars) {
    const cleared: Shape = { show: 'stub', text: hardClear.placeholder };
    for (const candidate of candidates) if (reaches(settings.hardClearRatio)) reshape(candidate, cleared);
  }
  return [...changes.values()];
}
