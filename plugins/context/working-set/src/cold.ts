// Which tool calls and results the work does not need just now.
import type { Message, View, ViewEntry } from '@threadkeep/sdk';
import { type Fingerprint, fingerprintOf, isAlike } from './rereads.js';
import { type ToolUse, topicOf } from './roles.js';
import { budgetOf, type Settings } from './settings.js';
import { stubTokens } from './stubs.js';
import { sumOf } from './sum.js';

/** Less than this is not worth a stub. */
const LEAST_SAVING = 40;

/** An entry that could be hidden. */
export interface Candidate {
  at: number;
  entry: ViewEntry;
  use: ToolUse;
  saving: number;
  /** The place of the last message that was about it, or about its file. */
  usedAt: number;
}

const savings = new WeakMap<Message, number>();

function savingOf(entry: ViewEntry): number {
  let saving = savings.get(entry.shown);
  if (saving === undefined) {
    saving = ['stub', 'withheld'].includes(entry.shape.show) ? 0 : entry.shownTokens - stubTokens(entry);
    savings.set(entry.shown, saving);
  }
  return saving;
}

/**
 * The places of what the agent needs in order to go on: its latest plans, its instructions and the user's answers.
 * Those that are only guessed from their shape take no more than the budget, the newest first.
 */
function essentials(view: View, uses: readonly ToolUse[], settings: Settings): Set<number> {
  const places = new Set<number>();
  const topics = new Set<string>();
  let left = budgetOf(view, settings);
  for (const use of uses.filter(({ role }) => role !== 'output' && role !== 'change').reverse()) {
    const topic = use.role === 'answer' ? use.call.id : topicOf(use);
    if (topics.has(topic)) continue;
    topics.add(topic);
    const own = [use.callAt, use.resultAt];
    const tokens = settings.roleOf(use.call.name) ? 0 : sumOf(own, (at) => view.entries[at]?.tokens ?? 0);
    if (tokens > left) continue;
    left -= tokens;
    for (const at of own) places.add(at);
  }
  return places;
}

export function candidatesIn(view: View, uses: readonly ToolUse[], settings: Settings): Candidate[] {
  const { entries } = view;
  const lastUse = new Map<string, number>();
  for (const { paths, resultAt } of uses) for (const path of paths) lastUse.set(path, resultAt);
  const stays = essentials(view, uses, settings);
  const candidates = new Map<number, Candidate>();
  for (const use of uses) {
    for (const at of [use.callAt, use.resultAt]) {
      const entry = entries[at];
      if (!entry || stays.has(at)) continue;
      const saving = savingOf(entry);
      if (saving < LEAST_SAVING) continue;
      const usedAt = use.paths.reduce((latest, path) => Math.max(latest, lastUse.get(path) ?? 0), at);
      candidates.set(at, { at, entry, use, saving, usedAt });
    }
  }
  return [...candidates.values()];
}

/** Those that are not in use: not in the last steps, not pinned, and not among the most recently used. */
export function coldAmong(
  candidates: readonly Candidate[],
  pins: ReadonlySet<string>,
  limits: { protectedFrom: number; tokens: number; results: number },
): Candidate[] {
  const staying: Fingerprint[] = [];
  const hashes = new Set<number>();
  const isRepeated = (print: Fingerprint): boolean =>
    print.hashes.some((hash) => hashes.has(hash)) && staying.some((other) => isAlike(other, print));
  let { tokens, results } = limits;
  const isPinned = ({ entry }: Candidate): boolean => pins.has(entry.id);
  const rank = (candidate: Candidate): number =>
    candidate.at >= limits.protectedFrom || isPinned(candidate) ? Number.MAX_SAFE_INTEGER : candidate.usedAt;
  return candidates
    .map((candidate) => ({ candidate, order: rank(candidate) }))
    .sort((a, b) => b.order - a.order || b.candidate.at - a.candidate.at)
    .map(({ candidate }) => candidate)
    .filter((candidate) => {
      const { at, entry, use, saving } = candidate;
      const isResult = entry.message.role === 'toolResult';
      if (at < limits.protectedFrom) {
        if (!isPinned(candidate) && (tokens < saving || results <= 0)) {
          if (saving < limits.tokens) tokens = 0;
          return true;
        }
        // A later result that says the same makes this one needless.
        if (isResult && isRepeated(fingerprintOf(entry.message, use))) return true;
      }
      tokens -= saving;
      if (!isResult) return false;
      results--;
      const print = fingerprintOf(entry.message, use);
      staying.push(print);
      for (const hash of print.hashes) hashes.add(hash);
      return false;
    });
}
