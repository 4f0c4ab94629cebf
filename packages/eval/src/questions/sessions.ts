import SCRIPTS from '#data/scripts.json' with { type: 'json' };
import type { Budget, Message, Tokenizer } from '@threadkeep/sdk';
import { countMessages, history, safeBoundaries } from '@threadkeep/transcript';
import { sumOf } from '@threadkeep/util';
import type { Conversation } from '../files/read.js';
import { agentSays, userSays } from '../messages.js';
import type { Question } from './question.js';
import { type Line, type Script, TurnWriter } from './scripts.js';

/** A conversation as it is played, and what is asked about it at its end. */
export interface Session {
  name: string;
  messages: Message[];
  questions: Question[];
  contextWindow: number;
  /** The first message of the last window. The host may keep these unasked, so they earn no provider anything. */
  horizon: number;
}

/** The sizes that were chosen on the command line. */
export type Sizing = Partial<Pick<Budget, 'contextWindow' | 'keepRecentTokens' | 'summaryTokens'>>;

const WINDOW = { least: 6000, usual: 32_000, most: 200_000 };
/** A session is at least this many windows long, so that it is compacted several times. */
const WINDOWS = 3;
/** The host may trim a large tool result, so one message counts as at most this share of the window. */
const LARGEST_SHARE = 1 / 8;
/** Of a longer transcript only the start is played, which bounds time and memory. */
const MAX_TOKENS = 1_000_000;
const START = Date.UTC(2027, 0, 4, 9);
const PAUSE_MS = 10_000;

/** A third of the conversation, or what the host needs to grant a chosen tail and summary. */
function windowFor(tokens: number, { contextWindow, keepRecentTokens = 0, summaryTokens = 0 }: Sizing): number {
  const chosen = Math.min(WINDOW.most, Math.max(keepRecentTokens * 3, summaryTokens * 8));
  return contextWindow ?? Math.floor(Math.max(WINDOW.least, chosen, Math.min(WINDOW.usual, tokens / WINDOWS)));
}

/** Gives each message a time that is not before the last one's. */
function timed(messages: readonly Message[]): Message[] {
  let time = (messages.find(({ timestamp }) => timestamp > 0)?.timestamp ?? START) - PAUSE_MS;
  return messages.map((message) => {
    time = message.timestamp > 0 ? Math.max(time, message.timestamp) : time + PAUSE_MS;
    return { ...message, timestamp: time };
  });
}

/** A script's lines in the order that they are said. What is corrected comes a third of the way earlier, or more. */
function linesOf({ items }: Script): Line[] {
  const placed = items.flatMap((line, index) => {
    const at = index / items.length;
    return line.corrects
      ? [
          { line: line.corrects, at: at / 2 },
          { line, at: 0.4 + at * 0.6 },
        ]
      : [{ line, at }];
  });
  return placed.sort((a, b) => a.at - b.at).map(({ line }) => line);
}

/** Turns conversations into sessions. */
export class SessionBuilder {
  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly sizing: Sizing,
  ) {}

  /** The bundled conversations. */
  bundled(): Session[] {
    return SCRIPTS.map((script, index) => {
      const opening = [userSays(script.opening), agentSays('OK.')];
      const writer = new TurnWriter(script, index);
      return this.#plant(this.#lengthen(script.name, opening, writer), script, writer);
    });
  }

  /** A conversation with questions of its own is asked those. The others get a bundled script's. */
  from(conversations: readonly Conversation[]): Session[] {
    const asked = conversations.flatMap(({ name, branch, questions }) =>
      questions ? { ...this.#lengthen(name, history(branch), new TurnWriter(SCRIPTS[0] as Script, 0)), questions } : [],
    );
    const planted = this.#join(conversations.filter(({ questions }) => !questions)).map(({ name, messages }, index) => {
      const output = this.#tokens(messages.filter(({ role }) => role === 'toolResult'));
      const genres = output > this.#tokens(messages) / 2 ? ['tools'] : ['support', 'chat'];
      const fitting = genres.flatMap((wanted) =>
        SCRIPTS.filter(({ genre, language }) => genre === wanted && language === 'en'),
      );
      const script = fitting[index % fitting.length] as Script;
      const writer = new TurnWriter(script, index);
      return this.#plant(this.#lengthen(name, messages, writer), script, writer);
    });
    return [...asked, ...planted];
  }

  #tokens(messages: readonly Message[]): number {
    return countMessages(messages, this.tokenizer);
  }

  #start(messages: Message[]): Message[] {
    let left = MAX_TOKENS;
    const last = messages.findIndex((message) => (left -= this.tokenizer.countMessage(message)) < 0);
    return last < 0 ? messages : messages.slice(0, last + 1);
  }

  #sizes(messages: readonly Message[], window: number): number[] {
    return messages.map((message) => Math.min(window * LARGEST_SHARE, this.tokenizer.countMessage(message)));
  }

  #horizon(messages: readonly Message[], window: number): number {
    let left = window;
    return Math.max(
      0,
      this.#sizes(messages, window).findLastIndex((size) => (left -= size) <= 0),
    );
  }

  /** Short conversations follow each other in one session, as they would in a long-lived chat. */
  #join(conversations: readonly Conversation[]): { name: string; messages: Message[] }[] {
    const enough = WINDOWS * windowFor(0, this.sizing);
    const groups: { names: string[]; parts: Message[][]; tokens: number }[] = [];
    let open: (typeof groups)[number] | undefined;
    for (const { name, branch } of conversations) {
      const messages = this.#start(history(branch.filter(({ type }) => type !== 'compaction')));
      const tokens = this.#tokens(messages);
      if (tokens === 0) continue;
      if (tokens >= enough) {
        groups.push({ names: [name], parts: [messages], tokens });
        continue;
      }
      if (!open || open.tokens >= enough) groups.push((open = { names: [], parts: [], tokens: 0 }));
      open.names.push(name);
      open.parts.push(messages);
      open.tokens += tokens;
    }
    return groups.map(({ names: [first, ...others], parts }) => ({
      name: others.length > 0 ? `${first} and ${others.length} more` : `${first}`,
      messages: parts.flat(),
    }));
  }

  /** Adds small talk to a conversation that is too short for its window. */
  #lengthen(name: string, given: readonly Message[], writer: TurnWriter): Session {
    const messages = [...given];
    const contextWindow = windowFor(this.#tokens(messages), this.sizing);
    const least = this.#tokens(messages) >= WINDOWS * contextWindow ? WINDOWS - 1 : WINDOWS;
    for (let tokens = sumOf(this.#sizes(messages, contextWindow), Number); tokens < least * contextWindow; ) {
      const turn = writer.smallTalk();
      messages.push(...turn);
      tokens += sumOf(this.#sizes(turn, contextWindow), Number);
    }
    const horizon = this.#horizon(messages, contextWindow);
    return { name, messages: timed(messages), questions: [], contextWindow, horizon };
  }

  /** Spreads a script's lines evenly before the horizon, and never between a tool call and its results. */
  #plant(session: Session, script: Script, writer: TurnWriter): Session {
    const { messages: given, horizon, contextWindow } = session;
    const sizes = this.#sizes(given.slice(0, horizon), contextWindow);
    const lines = linesOf(script);
    const step = sumOf(sizes, Number) / (lines.length + 1);
    const boundaries = safeBoundaries(given).filter((index) => index <= horizon);
    const turnStarts = boundaries.filter((index) => given[index]?.role === 'user');
    // With few turns, as in one long task, the user speaks between the agent's steps.
    const gaps = new Set(turnStarts.length > lines.length ? turnStarts : boundaries);
    const lastGap = [...gaps].at(-1);

    const messages: Message[] = [];
    const places = new Map<Line | undefined, number[]>();
    let passed = 0;
    for (const [index, message] of given.entries()) {
      const due = index === lastGap ? lines.length : Math.floor(passed / step);
      for (const line of gaps.has(index) ? lines.slice(places.size, due) : []) {
        const turn = writer.saying(line);
        places.set(line, [messages.length + turn.at]);
        messages.push(...turn.messages.map((each) => ({ ...each, timestamp: message.timestamp })));
      }
      messages.push(message);
      passed += sizes[index] ?? 0;
    }
    const questions = script.items.map((item) => ({
      kind: item.kind,
      text: item.question,
      answers: item.answers,
      stale: item.corrects?.answers ?? [],
      places: places.get(item),
      stalePlaces: places.get(item.corrects),
    }));
    return { ...session, messages, questions, horizon: horizon + messages.length - given.length };
  }
}
