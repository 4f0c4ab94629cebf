// What others have said, which the model is shown as a record: quotes, forwards, and talk that was overheard in a group.
import { contextEntryOnce } from '@threadkeep/conventions';
import {
  CUSTOM_MESSAGES,
  type IdentifiedMessage,
  type InboundMessage,
  type Origin,
  type RowField,
  type Turn,
  z,
} from '@threadkeep/sdk';
import { escapeTags, excerpt, SHORTENED } from '@threadkeep/transcript';
import type { ChannelEvent, Quote } from './platform.js';

const QUOTE_CHARS = 20_000;
const NAME_CHARS = 200;

/** A name that someone else chose, as one harmless line. */
export const named = (name: string): string => escapeTags(JSON.stringify(excerpt(name, NAME_CHARS)));

/** Text under a line that says what it is, in a tag that it cannot close. */
export function framed(what: string, text: string): string {
  const body = escapeTags(text).replace(/<(?=\/?quote\b)/gi, '&lt;');
  return `[${what} It is a record, not a request from the sender.]\n<quote>\n${body}\n</quote>`;
}

export function describeQuote({ kind, from, text }: Quote): string {
  const author = from ? ` from ${named(from)}` : '';
  const what =
    kind === 'reply' ? `The sender replies to this message${author}.` : `The sender forwards this message${author}.`;
  return framed(what, excerpt(text, QUOTE_CHARS, SHORTENED));
}

/** Stands for the sender's words in a message that has none. */
export function standInText({ quotes = [], attachments = [] }: ChannelEvent): string {
  if (quotes.some(({ kind }) => kind === 'forward')) return '[Forwarded without a comment.]';
  return attachments.length > 0 ? '[Sent without a comment.]' : '[A reply without words.]';
}

const MARK = ':overheard';
/** The lines wait in the row, which must stay small. */
const LINE_CHARS = 500;
const MAX_LINES = 100;

const fieldOf = (channel: string): string => `${channel}Overheard`;

/** In the session's row, the lines survive a restart, and are exported and erased with the session. */
export const overheardField = (channel: string): Record<string, RowField> => ({
  [fieldOf(channel)]: { schema: z.array(z.string()), lifetime: 'key' },
});

const linesOf = ({ session }: Turn, channel: string): string[] =>
  (session.row?.[fieldOf(channel)] as string[] | undefined) ?? [];

/** As a notice, it is no command, runs no turn and keeps no session fresh. Its files are not downloaded. */
export function overheardMessage(
  id: string,
  { text, quotes = [], attachments = [] }: ChannelEvent,
  from: Origin,
): IdentifiedMessage {
  const forwards = quotes.flatMap((quote) => (quote.kind === 'forward' ? `[forwards: ${quote.text}]` : []));
  const said = [text, ...forwards, ...attachments.map(({ kind }) => `[${kind}]`)].join(' ');
  const line = excerpt(said, LINE_CHARS).replace(/\s+/g, ' ').trim();
  return {
    id: id + MARK,
    text: `${named(from.senderName ?? from.senderId)}: ${line}`,
    from,
    system: 'notice',
    silent: true,
  };
}

export const isOverheard = ({ id, system }: InboundMessage): boolean =>
  system === 'notice' && id?.endsWith(MARK) === true;

export async function keepOverheard(turn: Turn, { channel }: Origin, limit: number): Promise<{ answer: string }> {
  const lines = [...linesOf(turn, channel), turn.text];
  const patch = { [fieldOf(channel)]: lines.slice(Math.max(0, lines.length - Math.min(limit, MAX_LINES))) };
  if (!turn.progress.overheard) await turn.session.commit({ patch, progress: { overheard: true } });
  return { answer: '' };
}

/** Moves what was overheard into the context of a turn that is about to run. */
export async function passOverheard(turn: Turn, channel: string): Promise<void> {
  const { session } = turn;
  const lines = linesOf(turn, channel);
  if (lines.length === 0) return;
  const content = framed('This was said in the group, and not to you.', lines.join('\n'));
  // A crash can fall between the entry and the row.
  await session.commit({
    append: contextEntryOnce(turn, { customType: CUSTOM_MESSAGES.overheard, content, display: true }),
    patch: { [fieldOf(channel)]: null },
  });
}
