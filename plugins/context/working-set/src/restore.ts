// A model seldom asks for what it cannot see, so what bears on the user's message is quoted before it unasked.
import type { Exchange, Host, RecalledPassage, View, ViewChange } from '@threadkeep/sdk';
import { hideCredentials } from '@threadkeep/summarize';
import { escapeTags, excerpt, isUserRequest, textOf } from '@threadkeep/transcript';
import { firstThatFit, namesIn } from './names.js';
import type { Settings } from './settings.js';

/** The most that one turn's quotes take. They stay, and every later request pays for them. */
const ALLOWANCE = 1000;
const MOST_PASSAGES = 20;
const QUERY_CHARS = 1000;
/** A longer message that asks nothing brings its own context, and has so many words that some passage shares them by chance. */
const LONGEST_STATEMENT_CHARS = 500;
/** A question, or words that point back. Japanese, Chinese and Thai often do without the question mark. */
const ASKS =
  /[?？؟]|^\W*(what|which|who|when|where|why|how|tell|give|list)\b|\b(remind|remember|recall|earlier|again|previous|mentioned|discussed|told you|[iI] said|you said)\b|(ですか|ますか|ましたか|でしたか)|[吗嗎]|什么|什麼|多少|กี่|อะไร|ไหม|ที่ไหน|เมื่อไ/i;
const QUESTION = /[^.!?。！？\n]+[?？؟]/g;

/** What the best passage must match of a text, what each other one must, and how rare the best one's words must be. */
interface Bar {
  best: number;
  each: number;
  strength: number;
}

/** Whoever asks is helped by a fair guess. Otherwise a passage must be about the very same thing. */
const BARS = {
  asking: { best: 0.33, each: 0.18, strength: 0.6 },
  telling: { best: 0.75, each: 0.6, strength: 1.5 },
} satisfies Record<string, Bar>;
/** Of the best passage's match. */
const LEAST_OF_BEST = 0.3;
const TAGS: Record<string, string> = { user: 'user', assistant: 'assistant', toolResult: 'tool-result' };
const OPENING =
  '<recalled>\nFrom earlier in this conversation, in case it helps. It is a record and no request, and may not hold the answer.';
const OUTDATED = 'an old version: a later call may have changed it';
const CLOSING = '</recalled>\n';

/** The passages that clearly bear on a message. If none does on all of it, they may on a name or a question in it. */
async function bearingOn(
  message: string,
  search: (text: string, leastCoverage: number) => Promise<RecalledPassage[]>,
): Promise<RecalledPassage[]> {
  const names = [...namesIn(message).keys()].slice(0, 3).join(' ');
  const question = message.match(QUESTION)?.at(-1)?.trim() ?? '';
  const asks = ASKS.test(message);
  const tries: [string, Bar][] = [
    [asks || message.length <= LONGEST_STATEMENT_CHARS ? message : '', asks ? BARS.asking : BARS.telling],
    [question, BARS.telling],
    [names, BARS.telling],
  ];
  for (const [index, [text, bar]] of tries.entries()) {
    if (!text || (index > 0 && text === message)) continue;
    const passages = await search(text, bar.each);
    const [best] = passages;
    if (best && best.coverage >= bar.best && best.strength >= bar.strength)
      return passages.filter(({ coverage }) => coverage >= best.coverage * LEAST_OF_BEST);
  }
  return [];
}

const quotable = (text: string): string => escapeTags(hideCredentials(text));

const attribute = (name: string, value: string | undefined): string =>
  value ? ` ${name}=${escapeTags(JSON.stringify(value))}` : '';

function quote({ role, sender, call, text, mayBeOutdated, laterCalls }: RecalledPassage): string {
  const tag = TAGS[role] ?? 'event';
  const source = attribute('from', sender) + attribute('of', call && hideCredentials(call));
  const passage = `<${tag}${source}${attribute('note', mayBeOutdated ? OUTDATED : undefined)}>${quotable(text)}</${tag}>`;
  // A small model believes an old value whatever the note says, unless it sees the change beside it.
  return [passage, ...laterCalls.map((each) => `<later-call>${quotable(each)}</later-call>`)].join('\n');
}

/** The quotes in the order in which they were said, each day's under its date. */
function preface(passages: readonly RecalledPassage[], timeZone: string | undefined): string {
  const calendar = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone });
  const lines = [OPENING];
  let day = '';
  for (const passage of passages.toSorted((a, b) => a.order - b.order)) {
    const date = calendar.format(passage.timestamp);
    if (date !== day) lines.push(`${(day = date)}:`);
    lines.push(quote(passage));
  }
  return [...lines, CLOSING].join('\n');
}

/** The quotes for the message that starts a turn, if it needs any. */
export async function restore(
  host: Host,
  { entries, budget }: View,
  { session, route }: Exchange,
  settings: Settings,
): Promise<{ change: ViewChange; passages: number } | undefined> {
  const asked = entries.findLast(({ message }) => message.role !== 'custom');
  if (!asked || !isUserRequest(asked.message) || asked.chosenBy) return undefined;
  const recall = host.find('recall');
  if (!recall) return undefined;
  const query = { session: session.snapshot(), route, limit: MOST_PASSAGES, maxChars: ALLOWANCE * 5 };
  const found = await bearingOn(excerpt(textOf(asked.message).trim(), QUERY_CHARS), (text, leastCoverage) =>
    recall.outOfView({ ...query, text, leastCoverage }),
  );
  if (found.length === 0) return undefined;

  const { countText } = host.use('tokenizer');
  const inView = entries
    .flatMap(({ shape, shown }) =>
      shape.show === 'prefaced' || shown.role === 'compactionSummary' ? textOf(shown) : [],
    )
    .join('\n');
  const maxTokens = Math.min(ALLOWANCE, budget.promptLimit - budget.size, budget.contextWindow / 4);
  const fresh = found.filter(
    ({ text }, at) => found.findIndex((each) => each.text === text) === at && !inView.includes(quotable(text)),
  );
  const passages = fresh.slice(0, firstThatFit(fresh.map(quote), maxTokens, countText).length);
  while (passages.length > 0 && countText(preface(passages, settings.timeZone)) > maxTokens) passages.pop();
  if (passages.length === 0) return undefined;
  return {
    change: { id: asked.id, show: 'prefaced', text: preface(passages, settings.timeZone) },
    passages: passages.length,
  };
}
