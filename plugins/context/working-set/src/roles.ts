// Tells what a tool call is to the agent's work from its shape, so that it holds for tools that nobody has listed.
import type { Message, ToolCall, ToolResultMessage, ToolRole } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import type { Settings } from './settings.js';

const PATH = /^(?!https?:)(?=.*[/\\.]|\w+$)[^\n"<>|*?]{3,300}$/;
const PATH_NAME = /path|file(?!_?text)|^(dir|uri)/i;
/** These may name other things too, so their values must look like paths. */
const LOOSE_PATH_NAME = /^(target|source)/i;
const PATCH = /\*\*\* Begin Patch|^diff --git|^--- a\//;
const PATCHED_FILE = /^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ b\/)(.{1,300})$/gm;
const NEW_TEXT = /^(content|contents|text|file_?text|new|insert_?text|replace|edits|patch|diff|code|body|data)/i;
const SEARCHES = /^(?!.*(replace|edit)).*(search|grep|find|list|query)/i;
const COMMAND_NAME = /^(command|cmd)$/;
/** A shell command that prints a file, and the rest of that command. */
const PRINTING =
  /(?:^|[\s;&|("'])(?:cat|sed -n|head|tail|nl|bat|type|Get-Content) ([^;&|<>\n]{1,500})(?![^;&|\n]*[<>])/g;
const FILE_WORD = /^[\w~./\\-]*\.[a-z]\w*$/i;
const CHANGES_A_PART = /\*\*\* Update File: |^--- a\//m;

const CHECKBOXES = /^[ \t]*(?:[-*]|\d+\.)?[ \t]*\[[ xX~>-]\] .*\n+[ \t]*(?:[-*]|\d+\.)?[ \t]*\[[ xX~>-]\] /m;
const NUMBERED_PLAN = /\bplan\b.{0,80}\n+[ \t]*1\. [^]{0,600}\n[ \t]*2\. /i;
const PLAN_NAME = /^(plan|todos?|todo_?list|checklist)$/i;
const PLAN_FILE = /(todo|plan|task)[\w-]*\.(md|txt)$/i;
/** A tool that adds or changes one item of a list. */
const ITEM_TOOL = /(task|todo)s?_?(create|add|update|complete)|(create|add|update|complete)_?(task|todo)$/i;
const STATUS_NAME = /^(status|state|done|completed?|checked)$/i;
const PROGRESS = /^(true|false|todo|open|pending|not[ _-]started|in[ _-]progress|doing|blocked|done|completed?)$/i;

const GUIDANCE = /skill|instruction|playbook|guideline|runbook/i;
const GUIDANCE_FILE = /(^|[/\\])(SKILL|AGENTS|CLAUDE|GEMINI|CONVENTIONS|[\w.-]*instructions)\.md$/;

const CHOICES = /^(options|choices)$/i;
const ASKS_A_PERSON =
  /^(ask_?)?(follow_?up_?)?questions?$|^ask$|(ask|request|prompt)[\w-]*(user|human|person)|(user|human)[\w-]*(input|question)|clarif/i;

/** Every value in a call's arguments, with the name that it is under. */
export function* fieldsIn(value: unknown, name = ''): Generator<[name: string, value: unknown]> {
  yield [name, value];
  if (Array.isArray(value)) for (const item of value) yield* fieldsIn(item, name);
  else if (typeof value === 'object' && value)
    for (const [key, item] of Object.entries(value)) yield* fieldsIn(item, key);
}

const isPathName = (name: string, value: unknown): boolean =>
  PATH_NAME.test(name) || (LOOSE_PATH_NAME.test(name) && /[/\\.]/.test(String(value)));

/** The files that a call names. */
function pathsOf(call: ToolCall): string[] {
  return [...fieldsIn(call.arguments)].flatMap(([name, value]) => {
    if (typeof value !== 'string') return [];
    if (isPathName(name, value) && PATH.test(value)) return [value];
    return PATCH.test(value) ? Array.from(value.matchAll(PATCHED_FILE), ([, path = '']) => path) : [];
  });
}

/** The files that a call prints with the shell. */
function printedBy(call: ToolCall): string[] {
  const commands = [...fieldsIn(call.arguments)].flatMap(([name, value]) =>
    COMMAND_NAME.test(name) && typeof value === 'string' && !PATCH.test(value) ? value : [],
  );
  const printed = Array.from(commands.join(' ').matchAll(PRINTING), ([, rest = '']) => rest);
  return printed.flatMap((rest) => rest.split(/[\s"']+/).filter((word) => FILE_WORD.test(word)));
}

/** The one file that a call is about, without the folders that a relative path would lack. */
function fileOf(call: ToolCall): string | undefined {
  const [file, another] = [...pathsOf(call), ...printedBy(call)];
  return another
    ? undefined
    : file
        ?.replace(/^\.[/\\]/, '')
        .split(/[/\\]/)
        .slice(-2)
        .join('/');
}

const isTask = (item: unknown): boolean =>
  Object.entries(Object(item) as object).some(
    ([name, value]) => STATUS_NAME.test(name) && PROGRESS.test(String(value)),
  );

const isChecklist = (text: string): boolean => CHECKBOXES.test(text);

export const isWrittenPlan = (text: string): boolean => isChecklist(text) || NUMBERED_PLAN.test(text);

function holdsPlan([name, value]: [string, unknown]): boolean {
  if (Array.isArray(value)) return PLAN_NAME.test(name) || (value.length > 1 && value.every(isTask));
  return typeof value === 'string' && (isChecklist(value) || (PLAN_NAME.test(name) && value.includes('\n')));
}

/** Only the call can make a result the user's word or an instruction. Anyone may have written the result itself. */
function roleByShape(call: ToolCall, result: ToolResultMessage): ToolRole {
  const [fields, paths, said] = [[...fieldsIn(call.arguments)], pathsOf(call), textOf(result)];
  const has = (pattern: RegExp): boolean => fields.some(([name]) => pattern.test(name));
  const isSearch = SEARCHES.test(call.name);
  const isPatch = !fields.some(([name, value]) => isPathName(name, value));
  if (paths.length > 0 && !isSearch && (has(NEW_TEXT) || isPatch))
    return paths.every((path) => PLAN_FILE.test(path)) && (fields.some(holdsPlan) || isPartOfPlan(call))
      ? 'plan'
      : 'change';
  if (paths.length === 0 && (fields.some(holdsPlan) || ITEM_TOOL.test(call.name))) return 'plan';
  const isGuidanceFile = [...paths, ...printedBy(call)].some((path) => GUIDANCE_FILE.test(path));
  if (!isSearch && (GUIDANCE.test(call.name) || has(/^skill/i) || isGuidanceFile)) return 'instructions';
  if (ASKS_A_PERSON.test(call.name) || (has(/^question/i) && has(CHOICES))) return 'answer';
  // A tool that keeps a list item by item answers with all of it.
  const isList = /^[^]{0,200}\[[ xX~>-]\] /.test(said) && isChecklist(said);
  return isList && paths.length === 0 && !has(/^(command|cmd|url|query)$/) ? 'plan' : 'output';
}

/** Whether a call changes a part of a plan, and says nothing of the rest. */
function isPartOfPlan(call: ToolCall): boolean {
  const fields = [...fieldsIn(call.arguments)];
  const merges = fields.some(([name, value]) => /^(merge|append)$/.test(name) && value === true);
  const isEdit = fields.some(
    ([name, value]) => /^(old|insert)/i.test(name) || (typeof value === 'string' && CHANGES_A_PART.test(value)),
  );
  return merges || isEdit || (ITEM_TOOL.test(call.name) && !fields.some(holdsPlan));
}

export const isToolTraffic = (message: Message): boolean =>
  message.role === 'toolResult' ||
  (message.role === 'assistant' && message.content.some(({ type }) => type === 'toolCall'));

/** A tool call that has its result. */
export interface ToolUse {
  call: ToolCall;
  result: ToolResultMessage;
  /** The places of the two messages. */
  callAt: number;
  resultAt: number;
  role: ToolRole;
  paths: readonly string[];
  /** The end of the path of the one file that it reads or writes, also through the shell. */
  file?: string;
  /** Set for a plan that only adds to the last one. */
  isPartial?: boolean;
}

const shapes = new WeakMap<Message, Pick<ToolUse, 'role' | 'paths' | 'file'>>();

/** The tool calls of some messages, in the order of their results. */
export function toolUses(messages: readonly Message[], { roleOf }: Pick<Settings, 'roleOf'>): ToolUse[] {
  const calls = new Map<string, [ToolCall, number]>();
  const declared = new Map<string, ToolRole | undefined>();
  const uses: ToolUse[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'assistant')
      for (const block of message.content) if (block.type === 'toolCall') calls.set(block.id, [block, index]);
    const made = message.role === 'toolResult' && calls.get(message.toolCallId);
    if (!made) continue;
    const [call, callAt] = made;
    let shape = shapes.get(message);
    if (!shape)
      shapes.set(message, (shape = { role: roleByShape(call, message), paths: pathsOf(call), file: fileOf(call) }));
    if (!declared.has(call.name)) declared.set(call.name, roleOf(call.name));
    const role = message.isError ? 'output' : (declared.get(call.name) ?? shape.role);
    const isPartial = (role === 'plan' && isPartOfPlan(call)) || undefined;
    uses.push({
      call,
      result: message,
      callAt,
      resultAt: index,
      role,
      paths: shape.paths,
      file: shape.file,
      isPartial,
    });
  }
  return uses;
}

/** Two uses with one topic say the same kind of thing, and the later one replaces the earlier. */
export function topicOf({ role, call, paths, isPartial }: ToolUse): string {
  if (role !== 'plan') return `${call.name} ${JSON.stringify(call.arguments)}`.slice(0, 300);
  const plan = paths[0] ?? call.name;
  return isPartial ? `${plan} ${call.id}` : plan;
}
