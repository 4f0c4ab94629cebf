import type { Entry } from '@threadkeep/sdk';
import { findIdentifiers, reuseLikelihood, searchableText } from '@threadkeep/summarize';
import { entryMessage, excerpt, isUserRequest, textOf } from '@threadkeep/transcript';

const MAX_EXAMPLES = { identifiers: 40, requests: 20 };
const SPOKEN_WEIGHT = 5;
const OPENING_CHARS = 60;
/** Identifiers that score below this, such as line numbers and bits of code, are not reported as lost. */
const MIN_LIKELIHOOD = 0.5;

/** What a summary does not have word for word, of the messages that it replaced and of the summary before it. The examples are the most mentioned identifiers and the latest requests. */
export interface Dropped {
  messages: number;
  identifiers: { total: number; lost: number; examples: string[] };
  requests: { total: number; lost: number; examples: string[] };
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

export async function droppedBy(
  summary: string,
  previousSummary: string,
  left: AsyncIterable<{ entry: Entry }>,
): Promise<Dropped> {
  const weights = new Map<string, number>();
  const mention = (text: string, weight: number): void => {
    for (const identifier of new Set(findIdentifiers(text)))
      weights.set(identifier, (weights.get(identifier) ?? 0) + weight);
  };
  mention(previousSummary, 1);
  const requests: string[] = [];
  let messages = 0;
  for await (const { entry } of left) {
    const message = entry.type === 'compaction' ? undefined : entryMessage(entry);
    if (!message) continue;
    messages++;
    mention(excerpt(searchableText(message), 200_000), message.role === 'toolResult' ? 1 : SPOKEN_WEIGHT);
    if (isUserRequest(message)) requests.push(oneLine(excerpt(textOf(message), 300)));
  }
  const flat = oneLine(summary);
  const tally = (all: string[], isKept: (text: string) => boolean, most: number): Dropped['requests'] => {
    const lost = all.filter((text) => !isKept(text));
    return { total: all.length, lost: lost.length, examples: lost.slice(0, most) };
  };
  return {
    messages,
    identifiers: tally(
      [...weights]
        .sort(([, a], [, b]) => b - a)
        .map(([identifier]) => identifier)
        .filter((identifier) => reuseLikelihood(identifier) >= MIN_LIKELIHOOD),
      (identifier) => summary.includes(identifier),
      MAX_EXAMPLES.identifiers,
    ),
    requests: tally(
      requests.toReversed(),
      (request) => flat.includes(request.slice(0, OPENING_CHARS)),
      MAX_EXAMPLES.requests,
    ),
  };
}
