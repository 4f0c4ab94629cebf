import { definePlugin, type Plugin, type SummarizeParams } from '@threadkeep/sdk';
import {
  buildLedger,
  fitSummary,
  quoteLine,
  RULES_HEADING,
  splitSections,
  statedRules,
  summaryBody,
} from '@threadkeep/summarize';
import { fittingPrefix, textOf } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { extractFacts } from './facts.js';
import { mostInformative, wordCounts } from './informative.js';

/** In reading order: each section's heading, its share of the budget, and the longest line. */
const SECTIONS = {
  goal: { heading: 'Goal (the first request)', share: 0.06, chars: 600 },
  rules: { heading: RULES_HEADING.slice('## '.length), share: 0.08, chars: 240 },
  details: { heading: 'Details from the user', share: 0.14, chars: 160 },
  requests: { heading: 'Later requests, oldest first', share: 0.08, chars: 200 },
  choices: { heading: 'The user’s answers', share: 0.06, chars: 340 },
  decisions: { heading: 'Decisions and results', share: 0.05, chars: 200 },
  files: { heading: 'Files', share: 0.06, chars: 220 },
  failures: { heading: 'Tool failures', share: 0.025, chars: 160 },
  open: { heading: 'Still open', share: 0.03, chars: 200 },
  latest: { heading: 'Latest request', share: 0.2, chars: 1200 },
  state: { heading: 'What the agent last said', share: 0.05, chars: 700 },
};
type Section = keyof typeof SECTIONS;

/** Leaves out "ok" and "go on", which mean nothing away from their place. */
const isSubstantial = (request: string): boolean => Buffer.byteLength(request) > 14 || /\d/.test(request);

/** How far the sections' shares grow when the ledger leaves room. */
const GROWTH_FACTORS = [1.3, 1.7, 2.5, 4];

/** These hold what stays true, so age alone does not push a line out of them. */
const LASTING: readonly string[] = ['rules', 'details'];
/** The details get this share of the room that the other sections leave, and the ledger the rest. */
const UNUSED_FOR_DETAILS = 0.4;
const COUNTED_CHARS = 3000;

const LINE_TOKENS = 40;

const EARLIER = '## Earlier summary';
const EARLIER_SHARE = 0.3;

/** Reads our own sections back from a previous summary. Whatever another summariser wrote is `foreign`. */
function parse(summary: string): { lines: (section: Section) => string[]; foreign: string } {
  const sections = splitSections(summaryBody(summary));
  const own = (section: Section): string | undefined =>
    sections.find((text) => text.startsWith(`## ${SECTIONS[section].heading}\n`));
  const known = (Object.keys(SECTIONS) as Section[]).map(own);
  return {
    lines: (section) =>
      own(section)
        ?.split('\n')
        .slice(1)
        .map((line) => line.replace(/^- /, '')) ?? [],
    foreign: sections
      .filter((text) => !known.includes(text))
      .join('\n')
      .replace(EARLIER, '')
      .replace(/^#+ /gm, '')
      .trim(),
  };
}

/** The last lines that fit. The very last is shortened rather than left out. */
function lastThatFit(
  lines: string[],
  chars: number,
  maxTokens: number,
  countTokens: SummarizeParams['countTokens'],
): string[] {
  const kept: string[] = [];
  let left = maxTokens;
  for (const whole of new Set(lines.toReversed())) {
    const line = `- ${quoteLine(whole, chars)}`;
    const tokens = countTokens(line) + 1;
    if (tokens > left && kept.length === 0 && left > 12) return [`${fittingPrefix(line, left - 2, countTokens)}…`];
    if (tokens > left) break;
    left -= tokens;
    kept.unshift(line);
  }
  return kept;
}

/** A summary made only of the conversation's own words. What the sections leave of the budget goes to the ledger. */
export async function extractSummary({
  messages,
  previousSummary,
  tokenBudget,
  countTokens: count,
  summarizationInstructions,
}: SummarizeParams): Promise<string> {
  // The same lines are weighed again for each size that is tried.
  const sizes = new Map<string, number>();
  const countTokens = (text: string): number => {
    const tokens = sizes.get(text) ?? count(text);
    sizes.set(text, tokens);
    return tokens;
  };
  const summaries = messages.filter(
    (message) => message.role === 'compactionSummary' || message.role === 'branchSummary',
  );
  const earlier = [previousSummary ?? '', ...summaries.map(textOf)].join('\n\n');
  const before = parse(earlier);
  const facts = extractFacts(messages);
  const asked = [...before.lines('goal'), ...before.lines('requests'), ...before.lines('latest'), ...facts.requests];
  // The goal is the first substantial request, which skips an opening greeting.
  const [goal, ...later] = asked.slice(Math.max(0, asked.findIndex(isSubstantial)));
  const carried = (section: Section, lines: string[]): string[] => [...before.lines(section), ...lines];
  const rules = statedRules(messages, earlier);
  const content: Record<Section, string[]> = {
    goal: goal && later.length > 0 ? [goal] : [],
    rules,
    requests: later.slice(0, -1).filter(isSubstantial),
    details: carried('details', facts.details).filter((line) => !rules.includes(line) && !goal?.includes(line)),
    choices: carried('choices', facts.choices),
    decisions: carried('decisions', facts.decisions),
    files: carried('files', facts.files),
    failures: carried('failures', facts.failures),
    open: facts.state.length > 0 ? facts.open : before.lines('open'),
    latest: goal ? [later.at(-1) ?? goal] : [],
    state: facts.state.length > 0 ? facts.state : before.lines('state'),
  };

  const spoken = messages.filter(({ role }) => role === 'user' || role === 'assistant');
  const counts = wordCounts([
    ...summaryBody(earlier).split('\n'),
    ...spoken.map((message) => textOf(message).slice(0, COUNTED_CHARS)),
  ]);

  const foreign =
    before.foreign && `${EARLIER}\n${fitSummary(before.foreign, tokenBudget * EARLIER_SHARE, countTokens)}`;
  const room = tokenBudget - countTokens(foreign);
  const writeSection = (section: Section, tokens: number): string => {
    const { heading, chars } = SECTIONS[section];
    // However small the budget, the goal, a rule and a detail get a line each.
    const floor = ['goal', 'rules', 'details'].includes(section) ? Math.min(LINE_TOKENS, room / 5) : 0;
    const [all, maxTokens] = [content[section], Math.max(floor, tokens)];
    const best = LASTING.includes(section) ? mostInformative(all, counts, maxTokens, countTokens) : [];
    const lines = lastThatFit(best.length > 0 ? best : all, chars, maxTokens, countTokens);
    return lines.length > 0 ? [`## ${heading}`, ...lines].join('\n') : '';
  };
  const write = (growth: number): string => {
    const names = Object.keys(SECTIONS) as Section[];
    const shareOf = (section: Section): number => room * SECTIONS[section].share * growth;
    const sections = names.map((section) => (section === 'details' ? '' : writeSection(section, shareOf(section))));
    const unused = Math.max(0, room - shareOf('details') - countTokens(sections.join('\n\n')));
    sections[names.indexOf('details')] = writeSection('details', shareOf('details') + unused * UNUSED_FOR_DETAILS);
    return (
      [foreign, ...sections].filter(Boolean).join('\n\n') ||
      `Nothing was asked or answered in the ${messages.length} earlier messages.`
    );
  };

  const least = write(1);
  const ledgerTokens =
    summarizationInstructions?.identifierPolicy === 'off' ? 0 : (tokenBudget - countTokens(least)) * 0.98;
  const ledger = await buildLedger({ messages, previousSummary: earlier, present: [least] }, ledgerTokens, countTokens);
  const spare = tokenBudget * 0.98 - countTokens(ledger);
  let prose = least;
  for (const growth of spare > countTokens(least) * 1.1 ? GROWTH_FACTORS : []) {
    const longer = write(growth);
    if (countTokens(longer) > spare) break;
    prose = longer;
  }
  return `${prose}\n\n${ledger}`.trim();
}

/** Registers `extractive`, the compaction provider that needs no model. */
export const compactionExtractive: Plugin = definePlugin({
  name: 'compaction-extractive',
  ...BUNDLED,
  setup(api) {
    api.registerCompactionProvider({
      id: 'extractive',
      label: 'Extracts from the conversation, without a model',
      role: 'lastResort',
      summarize: extractSummary,
    });
  },
});
