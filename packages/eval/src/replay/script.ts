import type { AssistantMessage, Branch, EntryDraft, InboundMessage, ToolResultMessage } from '@threadkeep/sdk';
import { editedItems, isInjected, isInterrupted, keptBranch, textOf, toolCalls } from '@threadkeep/transcript';

/** One recorded response. */
export interface Step {
  /** Other context that was recorded just before it, such as a shell command. */
  asides: EntryDraft[];
  response: AssistantMessage;
  results: ToolResultMessage[];
}

/** One message and all that the agent did about it. */
export interface RecordedTurn {
  message: InboundMessage;
  steps: Step[];
}

const isWaiting = (step: Step | undefined): boolean =>
  !step || (!isInterrupted(step.response) && toolCalls(step.response).length > 0);

/** What the last reset left of a branch. */
function sinceReset(branch: Branch): Branch {
  const end = branch.findLastIndex((entry) => entry.type === 'reset') + 1;
  return [...keptBranch(branch.slice(0, end)), ...branch.slice(end)];
}

/**
 * Splits a recording into turns, from its last reset on. Its own compactions are left out, since the replay makes its own.
 * @param skip Is told of each tool result that no turn has a place for.
 */
export function toTurns(branch: Branch, skip: (entryId: string, why: string) => void): RecordedTurn[] {
  const turns: RecordedTurn[] = [];
  let asides: EntryDraft[] = [];
  for (const { entry, message } of editedItems(sinceReset(branch))) {
    const { id: _id, parentId: _parentId, timestamp: _timestamp, ...draft } = entry;
    if (entry.type === 'branch_summary') asides.push(draft);
    if (draft.type === 'custom_message' && message.role === 'custom')
      asides.push({ ...draft, content: message.content });
    if (entry.type !== 'message' || isInjected(message)) continue;
    const last = turns.at(-1);
    if (message.role === 'user') {
      const images =
        typeof message.content === 'string' ? [] : message.content.filter((block) => block.type === 'image');
      turns.push({ message: { text: textOf(message).trim() ? textOf(message) : '(no text)', images }, steps: [] });
    } else if (message.role === 'toolResult') {
      const step = last?.steps.findLast(({ response }) =>
        toolCalls(response).some(({ id }) => id === message.toolCallId),
      );
      if (step) step.results.push(message);
      else skip(entry.id, 'a tool result that answers no call of its turn');
    } else if (message.role === 'assistant') {
      // The agent spoke again unasked, after an event or a retry.
      if (!last || !isWaiting(last.steps.at(-1)))
        turns.push({ message: { text: 'Continue.', system: 'exec' }, steps: [] });
      turns.at(-1)?.steps.push({ asides, response: message, results: [] });
      asides = [];
    } else {
      asides.push(draft);
    }
  }
  return turns;
}
