import { progress } from '@threadkeep/library/internal';
import { type Host, ThreadkeepError } from '@threadkeep/sdk';
import type { Conversation } from '../files/read.js';
import { bareLedger, type Contestant, provider, recordedSummary, tailOnly } from './contestants.js';
import { type Cut, cutsOf, type Sizes } from './cuts.js';
import { measureRecall, type Recall } from './recall.js';

/** Contestants measured on the same cuts. */
export interface Comparison {
  cuts: number;
  needed: number;
  providers: Recall[];
}

/** `recorded` is the comparison at the places where the transcripts have a summary of their own. */
export interface CutsReport extends Comparison {
  conversations: number;
  keepRecentTokens: number;
  summaryTokens: number;
  recorded?: Comparison;
}

interface Trial extends Partial<Sizes> {
  providers: readonly string[];
  rounds: number;
  signal: AbortSignal;
  lastReturned: () => string;
}

/** Compacts each conversation at several cuts, and measures which identifiers and requests come through. */
export async function compareAtCuts(
  host: Host,
  conversations: readonly Conversation[],
  trial: Trial,
): Promise<CutsReport> {
  const all = conversations.flatMap((conversation) => cutsOf(conversation, trial, host.use('tokenizer')));
  const [planned, recorded] = [
    all.filter((cut) => cut.recorded === undefined),
    all.filter((cut) => cut.recorded !== undefined),
  ];
  if (planned.length === 0)
    throw new ThreadkeepError(
      'NOTHING_TO_SCORE',
      'No conversation is longer than the kept tail. Give longer ones, or a smaller --keep-recent-tokens.',
    );

  const contestants = [tailOnly, bareLedger(host), ...trial.providers.map((id) => provider(host, id, trial))];
  const rounds = [...new Set([Math.ceil(trial.rounds / 2), trial.rounds])].filter((times) => times > 1);
  const show = progress(
    'Measuring summary',
    contestants.length * planned.length * (1 + rounds.length) + (contestants.length + 1) * recorded.length,
  );
  let done = 0;
  const advance = (): void => {
    trial.signal.throwIfAborted();
    show(++done);
  };

  async function compare(field: Contestant[], cuts: Cut[], times: number[]): Promise<Comparison> {
    const providers = [];
    for (const contestant of field) providers.push(await measureRecall(host, contestant, cuts, times, advance));
    return { cuts: cuts.length, needed: cuts.reduce((sum, { needed }) => sum + needed.length, 0), providers };
  }
  const most = (size: keyof Sizes): number => planned.reduce((largest, cut) => Math.max(largest, cut[size]), 0);
  return {
    conversations: conversations.length,
    keepRecentTokens: most('keepRecentTokens'),
    summaryTokens: most('summaryTokens'),
    ...(await compare(contestants, planned, rounds)),
    recorded: recorded.length > 0 ? await compare([...contestants, recordedSummary], recorded, []) : undefined,
  };
}
