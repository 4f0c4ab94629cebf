import { type Branch, duration, z } from '@threadkeep/sdk';
import { type ContextItem, outgoingItems, textOf, toolCalls, type Trim, trimResult } from '@threadkeep/transcript';
import { matchesWildcards } from '@threadkeep/util';

const count = z.int().nonnegative();
const ratio = z.number().min(0).max(1);

export const pruningSchema = z.object({
  mode: z
    .enum(['off', 'cache-ttl'])
    .default('off')
    .describe('`cache-ttl` trims old tool results once the prompt cache has expired anyway.'),
  ttl: duration('m').prefault('5m').describe('The silence after which the cache counts as expired.'),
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

function charsOf(message: ContextItem['message']): number {
  const images =
    'content' in message && Array.isArray(message.content)
      ? message.content.filter((block) => block.type === 'image').length
      : 0;
  return textOf(message).length + JSON.stringify(toolCalls(message)).length + images * IMAGE_CHARS;
}

const matches = (patterns: string[], name: string): boolean =>
  patterns.some((pattern) => matchesWildcards(pattern, name));

/** The trims to record now, by entry id. None while the prompt cache is alive. */
export function planPruning(
  branch: Branch,
  settings: Settings,
  contextWindow: number,
  now: number,
): Record<string, Trim> {
  const { keepLastAssistants, softTrim, hardClear, tools } = settings;
  const items = outgoingItems(branch);
  const responses = items.filter(({ message }) => message.role === 'assistant');
  const last = responses.at(-1);
  if (!last || responses.length < keepLastAssistants || now - Date.parse(last.entry.timestamp) < settings.ttl)
    return {};

  const start = items.findIndex(({ message }) => message.role === 'user' || message.role === 'compactionSummary');
  const end = keepLastAssistants > 0 ? items.indexOf(responses.at(-keepLastAssistants) as ContextItem) : items.length;
  const candidates = items.slice(start, end).flatMap(({ entry, message, whole = message }) => {
    const allowed =
      whole.role === 'toolResult' &&
      !matches(tools.deny, whole.toolName) &&
      (tools.allow.length === 0 || matches(tools.allow, whole.toolName));
    return allowed ? [{ id: entry.id, whole, chars: charsOf(message) }] : [];
  });

  const trims: Record<string, Trim> = {};
  let total = items.reduce((sum, { message }) => sum + charsOf(message), 0);
  const reaches = (share: number): boolean => total >= share * contextWindow * CHARS_PER_TOKEN;
  const apply = (candidate: (typeof candidates)[number], trim: Trim): void => {
    const saved = candidate.chars - charsOf(trimResult(candidate.whole, trim));
    if (saved <= 0) return;
    trims[candidate.id] = trim;
    candidate.chars -= saved;
    total -= saved;
  };
  if (!reaches(settings.softTrimRatio)) return trims;
  for (const candidate of candidates)
    if (candidate.chars > softTrim.maxChars) apply(candidate, { head: softTrim.headChars, tail: softTrim.tailChars });
  if (!hardClear.enabled || candidates.reduce((sum, { chars }) => sum + chars, 0) < settings.minPrunableToolChars)
    return trims;
  for (const candidate of candidates)
    if (reaches(settings.hardClearRatio)) apply(candidate, { head: 0, tail: 0, placeholder: hardClear.placeholder });
  return trims;
}
