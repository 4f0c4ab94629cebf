// What an agent could bring back with one round of calls: a provider may point at a message, or offer a tool of its own.
import { randomUUID } from 'node:crypto';
import type { Kernel } from '@threadkeep/kernel';
import type { Message, Route, Tool, ToolOutput } from '@threadkeep/sdk';
import { fittingPrefix, shortId } from '@threadkeep/transcript';
import { inTime, leavesOf } from '@threadkeep/util';
import { shownText } from '../messages.js';

/** For each question. A tool that returns everything has kept nothing apart. */
const MOST_TOKENS = 1000;
const TOOL_TIMEOUT_MS = 10_000;

const wordsIn = (text: string): Set<string> => new Set(text.toLowerCase().match(/[\p{L}\p{N}]{4,}|\p{sc=Han}/gu));

const textIn = (output: ToolOutput): string =>
  typeof output === 'string'
    ? output
    : leavesOf(output ?? '')
        .map(String)
        .join('\n');

/** The tools of the plugin that registered a provider. */
function toolsOf(kernel: Kernel, provider: string): Tool[] {
  const plugin = kernel.plugins().find(({ registers }) => registers.compactionProviders?.includes(provider));
  return (plugin?.registers.tools ?? []).flatMap((name) => kernel.registered('tools').get(name) ?? []);
}

/** Arguments with one text in each required string, or else in the first string. */
function argumentsWith({ parameters }: Tool, text: string): Record<string, string> {
  const { properties = {}, required = [] } = parameters as {
    properties?: Record<string, { type?: string }>;
    required?: string[];
  };
  const strings = Object.keys(properties).filter((name) => properties[name]?.type === 'string');
  const names = required.length > 0 ? strings.filter((name) => required.includes(name)) : strings.slice(0, 1);
  return Object.fromEntries(names.map((name) => [name, text]));
}

interface Fetcher {
  kernel: Kernel;
  provider: string;
  route: Route;
  signal: AbortSignal;
}

/**
 * For each question, the message that the summary's likeliest line points at, and what the provider's tools return
 * for that id and for the question.
 * @param messages By the ids of their entries.
 */
export async function fetchFor(
  questions: readonly string[],
  summary: string,
  messages: ReadonlyMap<string, Message>,
  { kernel, provider, route, signal }: Fetcher,
): Promise<string[]> {
  const tools = toolsOf(kernel, provider);
  const ids = new Map([...messages.keys()].flatMap((id) => [[id, id] as const, [shortId(id), id] as const]));
  const pointers = summary.split('\n').flatMap((line) => {
    const written = line.match(/[\w-]+/g)?.find((word) => ids.has(word));
    return written ? { written, words: wordsIn(line) } : [];
  });

  const fetched = [];
  for (const question of questions) {
    const shared = ({ words }: (typeof pointers)[number]): number =>
      [...wordsIn(question)].filter((word) => words.has(word)).length;
    const pointer = pointers
      .filter(shared)
      .toSorted((a, b) => shared(a) - shared(b))
      .at(-1)?.written;
    const pointed = messages.get(ids.get(pointer ?? '') ?? '');
    const texts = pointed ? [shownText(pointed)] : [];
    for (const tool of tools) {
      for (const text of pointer ? [pointer, question] : [question]) {
        const run = async (): Promise<ToolOutput> =>
          inTime(
            { ms: TOOL_TIMEOUT_MS, what: tool.name },
            tool.run(argumentsWith(tool, text), { route, callId: randomUUID(), signal }),
          );
        // A tool that wants something else brings nothing back.
        texts.push(await run().then(textIn, () => ''));
      }
    }
    fetched.push(fittingPrefix(texts.join('\n').trim(), MOST_TOKENS, kernel.use('tokenizer').countText));
  }
  return fetched;
}
