// Reads Codex's rollout files: items of the Responses API, among records of what the terminal showed.
import { blocksIn, responsesFormat } from '@threadkeep/formats/wire';
import { fieldsOf, type JsonObject, objectsIn, stringOf, valueAt } from '@threadkeep/util';
import { knownResponsesItem } from './api-items.js';
import { intactRecords, type JsonFormat, type Placed, readWithOrigins, timeOf, type WithOrigin } from './records.js';
import { quoted, type Unread } from './unread.js';

/** Events repeat the items for the terminal. The rest is state that no model is sent. */
const BOOKKEEPING = /^(event_msg|ghost_snapshot|security_risk_score|token_usage\w*|\w+_(state|metadata))$/;
/** Codex sends these as the user's, and they are its system prompt. */
const INSTRUCTIONS = /^\s*(<(environment_context|user_instructions|recommended_plugins)>|# AGENTS\.md instructions)/;
/** Codex adds these to a turn as the user's, and a rollback does not count them. */
const NOTICE_TAG =
  /^\s*<(turn_aborted|skill|user_shell_command|external_\w+|subagent_notification|hook_prompt|(goal|codex_internal)_context)[\s>]/;
const WARNING = /^Warning: (apply_patch was requested via|The maximum number of unified exec|Your account was flagged)/;

const startsTurn = (item: JsonObject): boolean =>
  item.role === 'user' && ![NOTICE_TAG, WARNING].some((notice) => notice.test(stringOf(blocksIn(item)[0]?.text)));

/** Before September 2025, a rollout had such a header, and then bare items between lines of state. */
const isOldHeader = (line: JsonObject): boolean =>
  Boolean(line.record_type ?? (line.id && line.timestamp && 'instructions' in line && !line.type && !line.messages));

function readItem(given: JsonObject, unread: Unread, place: string): JsonObject[] {
  if (BOOKKEEPING.test(stringOf(given.type))) return [];
  return knownResponsesItem(given, unread, place).flatMap((item): JsonObject[] => {
    // Some versions wrote a result as `{ content, success }`.
    const output = valueAt(item, ['output', 'content']);
    if (output !== undefined) return [{ ...item, output }];
    if (item.role !== 'user') return [item];
    const content = blocksIn(item).filter(({ text }) => !INSTRUCTIONS.test(stringOf(text)));
    return content.length > 0 ? [{ ...item, content }] : [];
  });
}

function rollBack(items: JsonObject[], turns: number): void {
  const starts = items.flatMap((item, index) => (startsTurn(item) ? index : []));
  if (turns > 0) items.length = starts.at(-turns) ?? 0;
}

/** The answer in which the model wrote a summary is recorded like any other, just before the compaction. */
function dropSummary(items: JsonObject[], summary: string): void {
  const last = items.at(-1);
  const text = last?.role === 'assistant' ? stringOf(blocksIn(last).at(-1)?.text) : '';
  if (!text || !summary.endsWith(text)) return;
  items.pop();
  while (items.at(-1)?.type === 'reasoning') items.pop();
}

function itemsIn(lines: Placed[], unread: Unread): WithOrigin[] {
  const items: WithOrigin[] = [];
  let [model, provider] = ['', 'openai'];
  for (const { value: line, place } of lines) {
    const payload = fieldsOf(line.payload);
    const add = (given: JsonObject): void => {
      const origin = { timestamp: timeOf(line.timestamp), model, provider };
      items.push(...readItem(given, unread, place).map((item) => ({ ...item, origin })));
    };
    if (line.type === 'response_item') add(payload);
    else if (line.type === 'session_meta') {
      provider = stringOf(payload.model_provider) || provider;
      const thread = quoted(fieldsOf(payload.history_base).thread_id);
      if (payload.history_base) unread.omit(`the start, which is in another file (thread ${thread}),`, place);
    } else if (line.type === 'turn_context') model = stringOf(payload.model) || model;
    else if (line.type === 'compacted' && items.length > 0) {
      dropSummary(items, stringOf(payload.message));
      unread.omit('the agent’s own summary', place);
    } else if (line.type === 'compacted') {
      // A file that starts with a summary has no other record of what came before.
      objectsIn(payload.replacement_history ?? [{ role: 'user', content: payload.message }]).forEach(add);
    } else if (payload.type === 'thread_rolled_back') {
      rollBack(items, Number(payload.num_turns));
      unread.omit('what was rolled back', place);
    } else if (!isOldHeader(line)) add(line);
  }
  return items;
}

export const codex: JsonFormat = {
  id: 'codex',
  label: 'Codex rollouts',
  read(file) {
    const isOwn = (line: JsonObject): boolean =>
      line.payload ? line.type === 'response_item' || line.type === 'session_meta' : isOldHeader(line);
    if (!file.records.some(({ value }) => isOwn(fieldsOf(value)))) return undefined;
    return [readWithOrigins(responsesFormat, itemsIn(intactRecords(file), file.unread))];
  },
};
