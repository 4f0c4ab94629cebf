// Reads the session files of Threadkeep, OpenClaw and pi.
import { warn } from '@threadkeep/library/internal';
import { isThreadkeepError } from '@threadkeep/sdk';
import { readTranscriptFile, type TranscriptFile } from '@threadkeep/storage-jsonl';
import { fieldsOf, parseJson, valueAt } from '@threadkeep/util';
import { OtherFormat, type Unread } from './unread.js';

const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

const ENTRY_TYPES = names(`session message custom_message custom compaction branch_summary reset leaf context_edit
  model_change thinking_level_change label session_info`);
const ENTRY_FIELDS = names('type id parentId timestamp turnId message __openclaw');
const MESSAGE_FIELDS =
  names(`role content timestamp api provider model usage stopReason errorMessage toolCallId toolName
  details customType command output fullOutputPath summary idempotencyKey sender localTime provenance responseModel
  __openclaw openclawDelivery openclawDisplayContent`);
const SHOWN_BLOCKS = names('text image');
const BLOCKS_BY_ROLE = new Map<unknown, ReadonlySet<string>>([
  ['assistant', names('text thinking toolCall')],
  ...['user', 'toolResult', 'custom', 'hookMessage', 'bashExecution', 'branchSummary', 'compactionSummary'].map(
    (role) => [role, SHOWN_BLOCKS] as const,
  ),
]);
const CALL_FIELDS = names('type id name arguments thoughtSignature partialArgs partialJson');

function checkBlocks(content: unknown, known: ReadonlySet<string>, unread: Unread, place: string): void {
  if (typeof content === 'string') return;
  for (const block of [content ?? []].flat()) {
    const { type } = fieldsOf(block);
    if (!known.has(type as string)) unread.noteBlock(block, place);
    else if (type === 'toolCall') unread.noteFields(block, CALL_FIELDS, place);
  }
}

/** Notes what storage would keep without understanding it. */
export function checkRecord(record: Record<string, unknown>, unread: Unread, place: string): void {
  if (!ENTRY_TYPES.has(record.type as string)) return unread.noteName('the entry type', record.type, place);
  if (record.type === 'custom_message') checkBlocks(record.content, SHOWN_BLOCKS, unread, place);
  if (record.type !== 'message') return;
  unread.noteFields(record, ENTRY_FIELDS, place);
  const message = fieldsOf(record.message);
  const blocks = BLOCKS_BY_ROLE.get(message.role);
  if (!blocks) return unread.noteName('the role', message.role, place);
  unread.noteFields(message, MESSAGE_FIELDS, place);
  checkBlocks(message.content, blocks, unread, place);
}

/** Other agents write `type: "message"` lines too, and some a `session` line. Only pi's answers have these fields. */
function isOtherFormat({ header, entries }: TranscriptFile, unread: Unread): boolean {
  const messages = entries.flatMap((entry) => (entry.type === 'message' ? entry.message : []));
  if (unread.isEmpty || messages.some((message) => 'stopReason' in message && 'api' in message)) return false;
  return !header || messages.length === 0 || unread.hasOtherDialect;
}

/** Whether a header or a message entry is among the first lines, of which some may be damaged. */
export function isPiTranscript(text: string): boolean {
  const records = text.split(/\n\s*/, 5).map((line) => parseJson(line));
  return records.some((record) => valueAt(record, ['type']) === 'session' || valueAt(record, ['message', 'role']));
}

export async function readPiTranscript(path: string, text: string, unread: Unread): Promise<TranscriptFile> {
  const transcript = await readTranscriptFile(path).catch((error: unknown) => {
    if (!isThreadkeepError(error, 'NOT_A_TRANSCRIPT')) throw error;
  });
  // Storage keeps what it does not know and says nothing, so the lines are read again as they were written.
  for (const [index, line] of text.split('\n').entries()) {
    const record = fieldsOf(parseJson(line));
    // A line that is no object is storage's to report.
    if (Object.keys(record).length > 0) checkRecord(record, unread, `line ${index + 1}`);
  }
  if (!transcript || isOtherFormat(transcript, unread)) throw new OtherFormat();
  transcript.damage.forEach(warn);
  return transcript;
}
