// Claude signs its thinking for one form of the prompt, and refuses it under another.
import type { AssistantMessage, Branch, Message } from '@threadkeep/sdk';
import { history } from './context.js';
import { sinceLastRewrite } from './trims.js';

/** The messages from before the last compaction or trim, whose signatures no longer fit. */
export function messagesBeforeLastRewrite(branch: Branch): Message[] {
  return history(branch.slice(0, branch.length - sinceLastRewrite(branch).length));
}

/** A copy of the message with no thinking blocks. */
export function dropThinking(message: AssistantMessage): AssistantMessage {
  return { ...message, content: message.content.filter(({ type }) => type !== 'thinking') };
}
