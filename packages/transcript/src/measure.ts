import type {
  AssistantMessage,
  Branch,
  ContextSize,
  FileInfo,
  Message,
  ModelRequest,
  Tokenizer,
  Usage,
} from '@threadkeep/sdk';
import { memoized } from '@threadkeep/util';
import { sourceOf } from './changed.js';
import { filesOf, isInterrupted, promptTokens, textOf } from './messages.js';
import { sinceLastRewrite } from './trims.js';

/** The parts of a request that take up the window. */
export interface Prompt
  extends Pick<ModelRequest, 'system' | 'tools' | 'messages'>,
    Partial<Pick<ModelRequest, 'model'>> {
  /** The tokens of the system prompt and tools, if they are known already. */
  overhead?: number;
}

/** The tokens in `messages`. */
export function countMessages(messages: readonly Message[], tokenizer: Tokenizer): number {
  return messages.reduce((sum, message) => sum + tokenizer.countMessage(message), 0);
}

/** The tokens that every request spends on the system prompt and the tools. */
export function countOverhead({ system, tools, overhead }: Omit<Prompt, 'messages'>, tokenizer: Tokenizer): number {
  if (overhead !== undefined) return overhead;
  const specs = tools.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
  // As one text, which the tokenizer remembers however many tools there are.
  return tokenizer.countText(system) + tokenizer.countText(specs.join(''));
}

/** A prompt's size by the tokenizer alone. */
export function countPrompt(prompt: Prompt, tokenizer: Tokenizer): number {
  return countOverhead(prompt, tokenizer) + countMessages(prompt.messages, tokenizer);
}

// A provider's usage is the best measure of a context, unless it adds up several calls or is made up.

/** No tokenizer makes more than this many times our count of plain text. In other scripts, one may take a token for each byte. */
const WORST_RATIO = 3;
/** The system prompt and the tools may have grown since the last call, by about their own size. */
const OVERHEAD_GROWTH = 2;
/** For what a provider adds to a prompt unseen. */
const SLACK = { tokens: 2000, shareOfWindow: 0.1 };

/** A page of a file is sent as an image and as its text, which may be compressed. */
const FILE = { tokensPerPage: 5000, tokensPerByte: 2 };

/** The most that a message's files, and its text in scripts other than Latin, could add to a provider's count. */
const uncountedTokens = memoized((message: Message): number => {
  const text = textOf(message);
  const most = ({ bytes = Infinity, pages = 1 }: FileInfo): number =>
    pages * FILE.tokensPerPage + bytes * FILE.tokensPerByte;
  const ofFiles = filesOf(message).reduce((sum, { file }) => sum + most(file), 0);
  return ofFiles + (Buffer.byteLength(text) - text.length) * 2;
});

/** The most tokens that any provider could count for a message. */
function mostTokens(message: Message, tokenizer: Tokenizer): number {
  // Reasoning that is not shown may be sent back.
  const output = message.role === 'assistant' ? (message.usage?.output ?? 0) : 0;
  return tokenizer.countMessage(message) * WORST_RATIO + uncountedTokens(message) + output;
}

/** What a provider reported for the prompt before the message at `index`. */
interface Report {
  index: number;
  usage: Partial<Usage>;
  model?: string;
  isStored?: boolean;
}

/** A report from further back says little more than a count does. */
const LOOK_BACK_ENTRIES = 100;

/** Stored usages that were found credible. The verdict is about a past prompt, so it is not made again. */
const believed = new WeakSet<Partial<Usage>>();

const isSize = (usage: Partial<Usage> | undefined): boolean => promptTokens(usage) > 0 && !usage?.isCostOnly;

/** Whether a request's message is this stored response, or a tap's copy of it. */
function isFormOf(message: Message | undefined, stored: AssistantMessage): boolean {
  const source = message && sourceOf(message);
  if (source?.role !== 'assistant') return false;
  return source.timestamp === stored.timestamp && promptTokens(source.usage) === promptTokens(stored.usage);
}

/** The reports that still hold, oldest first, from the last one that is known to be credible. */
function recentReports(branch: Branch, messages: readonly Message[], last: Partial<Usage> | undefined): Report[] {
  const reports: Report[] = [];
  let end = messages.length;
  if (last && promptTokens(last) > 0) {
    const answer = messages.at(-1);
    if (answer?.role === 'assistant') end--;
    const model = answer?.role === 'assistant' ? answer.model : undefined;
    if (isSize(last)) reports.push({ index: end, usage: last, model });
  }
  for (const entry of sinceLastRewrite(branch).slice(-LOOK_BACK_ENTRIES).reverse()) {
    const stored = entry.type === 'message' ? entry.message : undefined;
    if (stored?.role !== 'assistant' || isInterrupted(stored) || !isSize(stored.usage)) continue;
    let index = end - 1;
    while (index >= 0 && !isFormOf(messages[index], stored)) index--;
    if (index < 0) continue;
    end = index;
    reports.push({ index, usage: stored.usage, model: stored.model, isStored: true });
    if (believed.has(stored.usage)) break;
  }
  return reports.reverse();
}

/** The latest report of a size that its request can have had: no more than the one before, and what was added since. */
function latestCredible(reports: readonly Report[], prompt: Prompt, tokenizer: Tokenizer): Report | undefined {
  const { messages, model } = prompt;
  const overhead = countOverhead(prompt, tokenizer);
  const slack = Math.max(SLACK.tokens, (model?.contextWindow ?? 0) * SLACK.shareOfWindow);
  const most = (from: number, to: number): number =>
    messages.slice(from, to).reduce((sum, message) => sum + mostTokens(message, tokenizer), 0);

  function isCredible({ usage, index, model: name }: Report, earlier: Report | undefined): boolean {
    if (believed.has(usage)) return true;
    // Another model counts in its own way, so its report is no guide.
    const ceiling =
      earlier && earlier.model === name
        ? promptTokens(earlier.usage) + most(earlier.index, index) + overhead * OVERHEAD_GROWTH
        : most(0, index) + overhead * WORST_RATIO;
    const reported = promptTokens(usage) - slack;
    return reported <= ceiling || reported <= overhead + countMessages(messages.slice(0, index), tokenizer);
  }

  let credible: Report | undefined;
  for (const report of reports) {
    if (!isCredible(report, credible)) continue;
    if (report.isStored) believed.add(report.usage);
    credible = report;
  }
  return credible;
}

/**
 * The last usage that still holds and can be believed, plus a count of what followed; without one, a count of everything.
 * @param last That of the last call, if its message was stored without.
 */
export function measureContext(
  branch: Branch,
  prompt: Prompt,
  tokenizer: Tokenizer,
  last?: Partial<Usage>,
): ContextSize {
  const report = latestCredible(recentReports(branch, prompt.messages, last), prompt, tokenizer);
  const scaled = (tokens: number): number => Math.ceil(tokens * (prompt.model?.traits?.tokenRatio ?? 1));
  if (!report) return { tokens: scaled(countPrompt(prompt, tokenizer)), estimated: true };
  const { usage, index } = report;
  const since = scaled(countMessages(prompt.messages.slice(index + 1), tokenizer));
  return { tokens: promptTokens(usage) + (usage.output ?? 0) + since, estimated: false };
}

/** Whether a provider's own usage shows that it called its model several times, for its tools or its compaction. */
export function addsUpCalls(raw: unknown): boolean {
  const { iterations, server_tool_use: tools, num_search_queries: searches } = Object(raw) as Record<string, unknown>;
  const counts = [searches, ...Object.values(Object(tools) as object)];
  return (Array.isArray(iterations) && iterations.length > 1) || counts.some((count) => Number(count) > 0);
}
