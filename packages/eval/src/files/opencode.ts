// Reads OpenCode's exports. Its messages are close to the AI SDK's UI messages, and are read as those.
import { fieldsOf, type JsonObject, objectsIn, stringOf, valueAt } from '@threadkeep/util';
import { fromUiMessage, readPrompt } from './ai-sdk.js';
import { asVersion1, isOfVersion2, READ_AS_TEXT } from './opencode-2.js';
import { intactRecords, type JsonFormat, timeOf, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

/** A `subtask` is followed by the call that runs it, and an `agent` by the text that asks for it. */
const BOOKKEEPING = /^(step-finish|snapshot|patch|retry|agent|subtask|compaction)$/;
const TOOL_STATES = new Map<unknown, string>([
  ['completed', 'output-available'],
  ['error', 'output-error'],
]);

const uiFile = (file: JsonObject): JsonObject => ({ ...file, mediaType: file.mime });

function uiParts(part: JsonObject): JsonObject[] {
  const isUnsent = part.ignored || BOOKKEEPING.test(stringOf(part.type));
  if (isUnsent || valueAt(part, ['metadata', 'compaction_continue'])) return [];
  if (part.type === 'file') return READ_AS_TEXT.test(stringOf(part.mime)) ? [] : [uiFile(part)];
  if (part.type !== 'tool') return [part];
  const { status, input, output, error, time, attachments } = fieldsOf(part.state);
  const { providerExecuted } = fieldsOf(part.metadata);
  const call = { type: 'dynamic-tool', toolCallId: part.callID, toolName: part.tool, input, time, providerExecuted };
  return [
    { ...call, state: TOOL_STATES.get(status), output, errorText: error, files: objectsIn(attachments).map(uiFile) },
  ];
}

function messagesIn(session: JsonObject, unread: Unread): WithOrigin[] {
  const messages: WithOrigin[] = [];
  const undoneFrom = valueAt(session, ['info', 'revert', 'messageID']);
  for (const [index, message] of objectsIn(session.messages).entries()) {
    const place = `message ${index + 1}`;
    const { info, parts } = isOfVersion2(message) ? asVersion1(message, unread, place) : message;
    const { id, role, summary, time, modelID, providerID } = fieldsOf(info);
    if (id && id === undoneFrom) {
      unread.omit('what was undone', place);
      break;
    }
    const timestamp = timeOf(fieldsOf(time).created);
    const origin = { timestamp, model: stringOf(modelID), provider: stringOf(providerID) };
    if (role !== 'user' && role !== 'assistant') unread.noteName('the role', role, place);
    else if (summary === true && messages.length > 0) unread.omit('the agent’s own summary', place);
    else messages.push(...fromUiMessage({ role, parts: objectsIn(parts).flatMap(uiParts), origin }, unread, place));
  }
  return messages;
}

const isOfVersion1 = ({ info, parts }: JsonObject): boolean => Boolean(fieldsOf(info).role) && Array.isArray(parts);
const isSession = (value: unknown): boolean =>
  objectsIn(fieldsOf(value).messages).some((message) => isOfVersion1(message) || isOfVersion2(message));

/** OpenCode prints this before the JSON, and a redirection may catch it. */
export const withoutExportNotice = (text: string): string => text.replace(/^\s*Exporting session: *\w+/, '');

export const openCode: JsonFormat = {
  id: 'opencode',
  label: 'OpenCode exports',
  read(file) {
    if (!file.records.some(({ value }) => isSession(value))) return undefined;
    return intactRecords(file).map(({ value }) => readPrompt(messagesIn(value, file.unread)));
  },
};
