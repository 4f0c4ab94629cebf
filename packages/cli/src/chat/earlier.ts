import { visibleMessage } from '@threadkeep/conventions';
import { type Branch, type Entry, isThreadkeepError } from '@threadkeep/sdk';
import { entryMessage, failureOf, textOf } from '@threadkeep/transcript';
import type { Chat } from './types.js';

const MESSAGES_READ = 200;

/** Something that the session held before this chat began. */
export interface Earlier {
  kind: 'user' | 'answer' | 'stopped' | 'failure';
  text: string;
}

function earlierOf(entry: Entry): Earlier[] {
  const failure = failureOf(entry);
  if (failure) return [{ kind: 'failure', text: failure.message }];
  const stored = entryMessage(entry);
  const message = stored && visibleMessage(stored);
  if (message?.role === 'user') return [{ kind: 'user', text: textOf(message) }];
  if (message?.role !== 'assistant') return [];
  const text = textOf(message);
  if (message.stopReason === 'aborted') return [{ kind: 'stopped', text }];
  return text ? [{ kind: 'answer', text }] : [];
}

/** The end of the session's conversation, oldest first, without its tool calls. */
export async function readEarlier({ client, sessionKey: key }: Chat): Promise<Earlier[]> {
  try {
    const { branch } = await client.call<{ branch: Branch }>('sessions.entries', { key, limit: MESSAGES_READ });
    return branch.flatMap(earlierOf);
  } catch (error) {
    if (isThreadkeepError(error, 'NO_SESSION') || isThreadkeepError(error, 'NO_CONVERSATION')) return [];
    throw error;
  }
}
