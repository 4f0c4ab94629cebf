import type { Message } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';
import { safeBoundaries } from './cut.js';
import {
  envelopeOf,
  imagesOf,
  isInjected,
  isUserRequest,
  providerToolLines,
  textOf,
  toModelMessage,
  toolCalls,
} from './messages.js';
import { fittingPrefix } from './text.js';

const OUR_TAGS = /<(?=\/?(?:user|assistant|tool-result|event|history|notes|appendix|pinned|recalled|later-call)\b)/gi;

/** Defuses our own tags in quoted text, so that a tool's output cannot pose as a user's message. */
export function escapeTags(text: string): string {
  return text.replace(OUR_TAGS, '&lt;');
}

function tagOf(message: Message): string {
  if (message.role === 'assistant') return isInjected(message) ? 'event' : 'assistant';
  if (message.role === 'toolResult') return 'tool-result';
  return isUserRequest(message) ? 'user' : 'event';
}

function bodyOf(message: Message): string {
  const lines = [
    message.role === 'toolResult' ? `[${message.toolName} ${message.isError ? 'failed' : 'returned'}]` : '',
    envelopeOf(message),
    textOf(message),
    ...imagesOf(message).map(() => '[image]'),
    ...providerToolLines(message),
    ...toolCalls(message).map((call) => `[calls ${call.name} ${JSON.stringify(call.arguments)}]`),
  ];
  return escapeTags(lines.filter(Boolean).join('\n'));
}

const wrap = (tag: string, body: string): string => `<${tag}>\n${body}\n</${tag}>\n`;

/** A message as text, in a tag that says whose words they are. */
export const renderMessage = (message: Message): string => wrap(tagOf(message), bodyOf(message));

/** A message with no calls, files, images or thinking left for a provider to object to. */
export function asPlainText(message: Message): Message {
  const { role, timestamp } = message;
  if (role === 'assistant') return { ...message, content: [{ type: 'text', text: textOf(message) }] };
  if (role === 'user') return { role, content: textOf(message), timestamp };
  return role === 'toolResult' ? { role: 'user', content: renderMessage(message), timestamp } : message;
}

/** Tokens for a pair of tags. */
const TAG_TOKENS = 12;

interface Piece {
  text: string;
  tokens: number;
}

/** A message as tagged text. One too large for a stage comes in pieces, each with its tag. */
function* renderPieces(message: Message, maxTokens: number, countTokens: (text: string) => number): Generator<Piece> {
  for (let rest = toModelMessage(message) ? bodyOf(message) : ''; rest; ) {
    const piece = fittingPrefix(rest, Math.max(maxTokens - TAG_TOKENS, TAG_TOKENS), countTokens);
    // Counting is most of a compaction's work, and the tokenizer still remembers the text without its tags.
    yield { text: wrap(tagOf(message), piece), tokens: countTokens(piece) + TAG_TOKENS };
    rest = rest.slice(piece.length);
  }
}

/**
 * Messages as text for a summariser, in stages of at most `maxTokens`. No text is left out. A tool call
 * shares a stage with its results unless they are larger than a whole stage.
 */
export async function renderInStages(
  messages: readonly Message[],
  maxTokens: number,
  countTokens: (text: string) => number,
): Promise<string[]> {
  const stages: string[] = [];
  let used = Infinity;
  const add = ({ text, tokens }: Piece): void => {
    if (used + tokens <= maxTokens) {
      stages[stages.length - 1] += text;
      used += tokens;
    } else {
      stages.push(text);
      used = tokens;
    }
  };

  const pause = pacer();
  const boundaries = safeBoundaries(messages);
  for (const [index, start] of boundaries.entries()) {
    const pieces: Piece[] = [];
    for (const message of messages.slice(start, boundaries[index + 1])) {
      for (const piece of renderPieces(message, maxTokens, countTokens)) {
        pieces.push(piece);
        await pause();
      }
    }
    const total = pieces.reduce((sum, { tokens }) => sum + tokens, 0);
    if (total > maxTokens) pieces.forEach(add);
    else if (total > 0) add({ text: pieces.map(({ text }) => text).join(''), tokens: total });
  }
  return stages;
}
