import { markedText } from '@threadkeep/conventions';
import type { Message } from '@threadkeep/sdk';
import { quoteLine, statementsIn } from '@threadkeep/summarize';
import { isUserRequest, sliceText, textOf, toolCalls } from '@threadkeep/transcript';

const DECISION =
  /\b(?:decided|decision|agreed|chose|settled on|we(?:'ll| will) (?:use|go)|going with|instead of|root cause|the (?:issue|problem|bug|fix) (?:is|was)|is (?:now )?(?:booked|confirmed|fixed|done)|has been|have been|successfully)\b|quyết định|đã chốt|결정|완료|원인|决定|已经|原因/i;
const OPEN =
  /\b(?:todo|still (?:need|open|to do)|remaining|next step|not yet|(?:not|\w+n['’]t) [^.]{1,40} yet|remind me|waiting (?:for|on)|pending|blocked)\b|còn lại|chưa|남은|아직|다음 단계|尚未|下一步/i;
const CHOICE = /\b(?:go with|option|the (?:first|second|third|last) one|I(?:'ll| will) take)\b/i;
/** A short sentence, and no line of pasted code or output. The ledger keeps long paths. */
const DETAIL = /^(?!.*[!-~]{45})[^{}<>=|\\[\]\t│]{12,160}$/;
const REPLY_CHARS = 80;
const QUESTION_CHARS = 220;
const COMMAND = /^\s*\/[\w-]+\s*$/;

function filesTouched(messages: readonly Message[]): string[] {
  const changed = new Map<string, boolean>();
  for (const { name, arguments: args } of messages.flatMap(toolCalls)) {
    const path = args.path ?? args.file_path ?? args.file;
    if (typeof path !== 'string') continue;
    const wasChanged = changed.get(path);
    changed.delete(path);
    changed.set(path, wasChanged || /write|edit|patch|create|replace|delete/i.test(name));
  }
  const files = [...changed].map(([path, isChanged]) => `${isChanged ? 'changed' : 'read'} ${quoteLine(path, 200)}`);
  return [...files.filter((file) => file.startsWith('read')), ...files.filter((file) => file.startsWith('changed'))];
}

/** A short reply means little alone, so it is kept with the question that it answers. */
function choicesMade(messages: readonly Message[]): string[] {
  const spoken = messages.filter(
    (message) => (message.role === 'assistant' || isUserRequest(message)) && textOf(message).trim(),
  );
  return spoken.flatMap((message, index) => {
    const before = spoken[index - 1];
    const reply = markedText(message).trim();
    const asked = before?.role === 'assistant' ? textOf(before).trim() : '';
    const isAnswer =
      message.role === 'user' &&
      reply.length <= REPLY_CHARS &&
      !/[?？]$/.test(reply) &&
      (/[?？]\W*$/.test(asked) || (asked && CHOICE.test(reply)));
    if (!isAnswer) return [];
    const question = sliceText(asked, Math.max(0, asked.length - QUESTION_CHARS));
    return [`Asked "${quoteLine(question, QUESTION_CHARS)}", the user said "${quoteLine(reply, REPLY_CHARS)}"`];
  });
}

/** What a stretch of conversation says, as lines, least important first. */
export interface Facts {
  requests: string[];

  details: string[];
  choices: string[];
  decisions: string[];
  open: string[];
  state: string[];
  files: string[];
  failures: string[];
}

/** Requests come from the user's own messages alone, so a tool's output can never become one. */
export function extractFacts(messages: readonly Message[]): Facts {
  const spoken = messages.filter((message) => textOf(message).trim());
  const requests = spoken.filter((message) => isUserRequest(message) && !COMMAND.test(textOf(message)));
  const responses = spoken.filter((message) => message.role === 'assistant');
  const answers = responses.map(textOf);
  return {
    requests: requests.map((message) => quoteLine(markedText(message), 1200)),
    details: statementsIn(requests, DETAIL),
    choices: choicesMade(messages),
    decisions: statementsIn(responses, DECISION),
    open: [...statementsIn(requests.slice(-20), OPEN), ...statementsIn(responses.slice(-10), OPEN)],
    // "Now let me check:" says nothing of where things stand.
    state: [...answers.slice(-1), ...answers.filter((text) => !/[:：]\s*$/.test(text)).slice(-2)]
      .slice(-2)
      .map((text) => quoteLine(text, 700)),
    files: filesTouched(messages),
    failures: messages.flatMap((message) =>
      message.role === 'toolResult' && message.isError
        ? [`${message.toolName}: ${quoteLine(textOf(message), 160)}`]
        : [],
    ),
  };
}
