import { parseCommand } from '@threadkeep/conventions';
import { bodyOf } from './cards.js';
import type { SlackMessage } from './message.js';
import { withoutOpeningMention } from './readable.js';
import type { Surroundings } from './surroundings.js';

const WRITTEN = new Set([undefined, 'file_share', 'thread_broadcast', 'me_message', 'message_share']);

/** Any other event is an edit, a deletion, a bot's message or a line of Slack's own. */
export function isByPerson({ subtype, edited, user, bot_id: botId }: SlackMessage, bot: string): boolean {
  // An edit that adds a mention comes as an `app_mention`.
  return WRITTEN.has(subtype) && !edited && !botId && user !== bot && user !== 'USLACKBOT';
}

/** Slack keeps a message that starts with a slash for its own commands, so `!new` stands for `/new`. */
export function withSlash(text: string, { isCommand }: Surroundings): string {
  const name = /^!([a-z][\w-]*)(?::|\s|$)/i.exec(text)?.[1];
  return name && isCommand(name.toLowerCase()) ? `/${text.slice(1)}` : text;
}

export function isOwnCommand(message: SlackMessage, around: Surroundings): boolean {
  const command = parseCommand(withSlash(withoutOpeningMention(bodyOf(message), around.bot).trim(), around));
  return command !== undefined && around.isCommand(command.name);
}
