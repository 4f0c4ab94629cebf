import { createHash } from 'node:crypto';
import { type Entry, messageOf } from '@threadkeep/sdk';
import { type Line, linkLines } from '@threadkeep/storage-jsonl';
import { textOf } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import { type Fields, parseFields, timeIn } from './fields.js';
import type { History, SourceTranscript } from './history.js';

/** An id that can be part of a file's name. */
const SAFE_ID = /^\w[\w.-]{0,127}$/;
/** The version of transcripts whose rules OpenClaw applies to all that is in a database. */
const EVENTS_VERSION = 4;
const NAMED_DAMAGE = 3;
const MAX_BROKEN_LINES = 10_000;

/** The part of a transcript between two resets. */
export interface Conversation {
  sessionId: string;
  /** How many resets come before it. */
  part: number;
  startedAt?: number;
  entries: number;
}

/** What a first reading found in a transcript. */
export interface Outline {
  transcript: SourceTranscript;
  header: Fields;
  conversations: Conversation[];
  /** The `firstKeptEntryId` of each reset, in order. */
  keptFrom: (string | undefined)[];
}

interface Listener {
  header?(header: Fields): void;
  damage?(problem: string): void;
}

/** A transcript's readable entries, the same at each reading. Damage ends it or is skipped, and never makes it fail. */
export async function* entriesOf(transcript: SourceTranscript, listener: Listener = {}): AsyncGenerator<Entry> {
  let broken = 0;
  async function* readable(): AsyncGenerator<Line> {
    try {
      for await (const line of transcript.lines()) {
        if (broken > MAX_BROKEN_LINES) throw new Error(`it has over ${MAX_BROKEN_LINES} broken lines`);
        yield line;
      }
    } catch (error) {
      listener.damage?.(`could not be read to its end: ${messageOf(error)}`);
    }
  }
  const lines = readable();
  let first = await lines.next();
  while (!first.done && first.value.text === '') first = await lines.next();
  if (first.done) return;
  const opening = first.value;
  const record = parseFields(opening.text);
  const header = record?.type === 'session' ? record : {};
  listener.header?.(header);

  async function* all(): AsyncGenerator<Line> {
    yield opening;
    yield* lines;
  }
  const stated = typeof header.version === 'number' ? header.version : undefined;
  yield* linkLines(
    all(),
    ({ offset, line, problem }) => {
      // What was mended or bridged lost nothing, and OpenClaw reads it the same way.
      if (!/^(skipped|recovered)/.test(problem) || ++broken > NAMED_DAMAGE) return;
      listener.damage?.(
        transcript.isEvents ? `event ${offset} is damaged, and was skipped` : `line ${line}: ${problem}`,
      );
    },
    { version: transcript.isEvents ? EVENTS_VERSION : stated, areResetsFinal: true },
  );
  if (broken > NAMED_DAMAGE) listener.damage?.(`${broken - NAMED_DAMAGE} more lines were skipped`);
}

/** The number of a transcript's entries, and a hash of them. */
interface Extent {
  entries: number;
  hash: string;
}

/** @param earlier Loses the transcripts that this one starts with, as it does after a rewind or a switch. */
async function outlineOf(
  transcript: SourceTranscript,
  earlier: Map<Outline, Extent>,
  problems: string[],
): Promise<[Outline, Extent]> {
  let part: Conversation & { hasMessage?: boolean } = { sessionId: '', part: 0, entries: 0 };
  const parts = [part];
  const outline: Outline = { transcript, header: {}, conversations: [], keptFrom: [] };
  const lengths = new Set([...earlier.values()].map(({ entries }) => entries));
  const hash = createHash('sha1');
  let entries = 0;
  const listener: Listener = {
    header: (header) => (outline.header = header),
    damage: (problem) => problems.push(`${transcript.name}: ${problem}`),
  };
  for await (const entry of entriesOf(transcript, listener)) {
    if (entry.type === 'reset') {
      outline.keptFrom.push(entry.firstKeptEntryId);
      parts.push((part = { sessionId: '', part: parts.length, entries: 0 }));
    }
    part.startedAt ??= timeIn(entry.timestamp);
    part.hasMessage ||= entry.type === 'message';
    part.entries++;
    hash.update(`${entry.id} ${entry.timestamp} ${entry.type === 'message' ? textOf(entry.message) : entry.type}\n`);
    if (!lengths.has(++entries)) continue;
    const soFar = hash.copy().digest('hex');
    for (const [other, extent] of earlier) if (extent.hash === soFar) earlier.delete(other);
  }
  outline.conversations = parts.filter((each) => each.hasMessage || each === part);
  return [outline, { entries, hash: hash.digest('hex') }];
}

function derivedId(...values: unknown[]): string {
  return hashOf(...values).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/**
 * Reads a session's transcripts once, and says which conversations they become. A transcript's last conversation
 * keeps its id, and the others get ids that are the same in every run.
 */
export async function outlineHistory({ transcripts, isDeleted }: History, problems: string[]): Promise<Outline[]> {
  const found = new Map<Outline, Extent>();
  for (const transcript of transcripts) {
    const [outline, extent] = await outlineOf(transcript, found, problems);
    if (extent.entries > 0 || (!isDeleted && transcript === transcripts.at(-1))) found.set(outline, extent);
  }
  const outlines = [...found.keys()];
  const taken = new Set<string>();
  for (const { transcript, conversations } of outlines.toReversed()) {
    for (const conversation of conversations.toReversed()) {
      let id = transcript.sessionId;
      for (let tries = 0; taken.has(id) || !SAFE_ID.test(id); tries++)
        id = derivedId(transcript.sessionId, conversation.part, tries);
      conversation.sessionId = id;
      taken.add(id);
    }
  }
  return outlines;
}
