import type { AssistantMessage, CachedConversation, Host, Message, ModelRequest, Snapshot } from '@threadkeep/sdk';
import {
  cacheLifetime,
  countPrompt,
  history,
  isInterrupted,
  isRewind,
  isUserEntry,
  measureContext,
  sourceOf,
  textOf,
  trimsIn,
} from '@threadkeep/transcript';
import { isWithin, memoized, sizeOf, sumOf, swept } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';

/** A provider that reports no usage may count more than we do. */
const ESTIMATE_MARGIN = 1.05;
/** Bounds the memory that requests hold on to. A session that drops out has its housekeeping done without the cache. */
const REMEMBERED = { max: 2000, maxSize: 24 * 2 ** 20 };
/** Text takes less than this. A request with much more holds files, and is remembered only when housekeeping is near. */
const TEXT_BYTES = { perToken: 16, slack: 256 * 2 ** 10 };

/** Stands for an answer of tool calls alone. Some APIs take no user message after a tool result or another. */
const NO_TEXT = 'One moment.';

interface Sent {
  request: ModelRequest;
  bytes: number;
  /** The session's last entry at that time. */
  leafId: string | undefined;
  at: number;
}

/** A changed message keeps its source alive, with the images that repair has left out. */
const messageBytes = memoized((message: Message) => Math.max(sizeOf(message), sizeOf(sourceOf(message))));

/** About the memory that a request keeps alive, with its images and the caller's own form of each message. */
const bytesOf = ({ system, messages }: ModelRequest): number => system.length + 1 + sumOf(messages, messageBytes);

/** The answer to a request, if it is on the branch and nothing has been compacted or withheld since. */
function answerTo({ request, leafId }: Sent, { branch }: Snapshot): AssistantMessage | undefined {
  const leaf = branch.findLastIndex((entry) => entry.id === leafId);
  const since = branch.slice(leaf + 1);
  const isWithholding = since.flatMap(trimsIn).some(([, trim]) => trim.withheld);
  if (leaf < 0 || isWithholding || since.some((entry) => entry.type === 'compaction')) return undefined;
  const [next] = history(since);
  // A caller's own loop may store its answers without the model's name.
  const isAnswer = next?.role === 'assistant' && (next.model ?? request.model.id) === request.model.id;
  return isAnswer && !isInterrupted(next) ? next : undefined;
}

/**
 * Some loops add retrieved text to the newest message alone, so each turn edits the one before. A summary that
 * had read the newest message would be thrown away every time.
 */
export function rewindsEveryTurn({ branch }: Snapshot): boolean {
  const recent = branch.filter((entry) => isUserEntry(entry) || isRewind(entry)).slice(-5);
  return recent.filter(isRewind).length >= 2;
}

/** Each session's latest request, and the answered one before it, for housekeeping to extend. */
export class LastRequests {
  readonly #sent = swept(
    new LRUCache<string, Sent[]>({
      ...REMEMBERED,
      // The two requests share nearly all their messages.
      sizeCalculation: (requests) => Math.max(...requests.map(({ bytes }) => bytes)),
    }),
  );

  constructor(private readonly host: Host) {}

  /** Remembers a request that is about to be sent, for as long as its provider may have it cached. */
  note(session: Snapshot, request: ModelRequest, tokens: number, threshold: number): void {
    const [bytes, ttl] = [bytesOf(request), Math.ceil(cacheLifetime(request.model))];
    const hasFiles = bytes > tokens * TEXT_BYTES.perToken + TEXT_BYTES.slack;
    if (ttl === 0 || (hasFiles && tokens < threshold / 2)) return this.forget(session.key);
    const answered = this.#sent.get(session.key)?.find((sent) => answerTo(sent, session));
    const latest = { request, bytes, leafId: session.branch.at(-1)?.id, at: this.host.clock.now() };
    this.#sent.set(session.key, answered ? [latest, answered] : [latest], { ttl });
  }

  forget(key: string): void {
    this.#sent.delete(key);
  }

  conversation(session: Snapshot): CachedConversation | undefined {
    const sent = this.#sent.get(session.key)?.find((each) => answerTo(each, session));
    const answer = sent && answerTo(sent, session);
    if (!sent || !answer || rewindsEveryTurn(session)) return undefined;
    const { request, at } = sent;
    if (!isWithin(cacheLifetime(request.model), at, this.host.clock)) return undefined;

    // Tool calls would need their results, and thinking its signature. Text is valid for every provider.
    const text = textOf(answer).toWellFormed().trim() || NO_TEXT;
    const added: AssistantMessage = { ...answer, content: [{ type: 'text', text }], stopReason: 'stop' };
    const tokenizer = this.host.use('tokenizer');
    const size = measureContext(session.branch, request, tokenizer, { ...answer.usage, output: 0 });
    const prompt = Math.max(size.tokens, countPrompt(request, tokenizer) * (size.estimated ? ESTIMATE_MARGIN : 1));
    return {
      request: {
        ...request,
        messages: [...request.messages, added],
        cache: request.cache && { ...request.cache, uncachedMessages: 1 },
      },
      tokens: Math.ceil(prompt) + tokenizer.countText(text),
    };
  }
}
