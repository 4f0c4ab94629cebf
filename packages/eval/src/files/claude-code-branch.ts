// Finds the conversation in the tree of a Claude Code session.
import { blocksIn } from '@threadkeep/formats/wire';
import { type JsonObject, valueAt } from '@threadkeep/util';
import { hasBlock, isMessage, isPrompt, messageIn } from './claude-code-lines.js';
import type { Placed } from './records.js';
import type { Unread } from './unread.js';

const isOfSubAgent = (line: JsonObject): boolean => Boolean(line.isSidechain || line.parent_tool_use_id);

/** A sub-agent's lines are its own conversation, unless the file holds nothing else. */
function mainLines(lines: Placed[], unread: Unread): Placed[] {
  if (!lines.some(({ value }) => isMessage(value) && !isOfSubAgent(value))) return lines;
  for (const { value, place } of lines)
    if (isMessage(value) && isOfSubAgent(value)) unread.omit('a sub-agent’s message', place);
  return lines.filter(({ value }) => !isOfSubAgent(value));
}

/** The order written, except that a parent comes before its child. A line that is written again, as on resuming, counts once. */
function parentsFirst(lines: Placed[]): Placed[] {
  const byId = new Map<unknown, Placed>();
  for (const line of lines) if (line.value.uuid && !byId.has(line.value.uuid)) byId.set(line.value.uuid, line);
  const seen = new Set<Placed>();
  return lines.flatMap((written) => {
    const ancestry: Placed[] = [];
    let line: Placed | undefined = byId.get(written.value.uuid) ?? written;
    for (; line && !seen.has(line); line = byId.get(line.value.parentUuid)) {
      seen.add(line);
      ancestry.push(line);
    }
    return ancestry.reverse();
  });
}

/**
 * Each line's parent. Some parents are never written, and commands, summaries and resumed sessions may name none, so
 * such a line follows the one before. Only the first prompt, given again, is surely a rewind to the start.
 */
function linkLines(lines: Placed[]): Map<Placed, Placed | undefined> {
  const parents = new Map<Placed, Placed | undefined>();
  const byId = new Map<unknown, Placed>();
  const said = (line: JsonObject): string => JSON.stringify(blocksIn(messageIn(line)));
  const first = said(lines.find(({ value }) => isPrompt(value))?.value ?? {});
  let previous: Placed | undefined;
  for (const line of lines) {
    const { uuid, parentUuid, logicalParentUuid } = line.value;
    const isRestart = parentUuid === null && isPrompt(line.value) && said(line.value) === first;
    parents.set(line, isRestart ? undefined : (byId.get(parentUuid ?? logicalParentUuid) ?? previous));
    if (uuid) byId.set(uuid, line);
    if (uuid || isMessage(line.value)) previous = line;
  }
  return parents;
}

/** The lines that open a turn: prompts, and meta lines that follow a finished answer, as a skill's text may. */
function turnStarts(parents: Map<Placed, Placed | undefined>): Set<Placed> {
  const starts = new Set<Placed>();
  const betweenTurns = new Set<Placed | undefined>();
  for (const [line, parent] of parents) {
    const { value } = line;
    if (isPrompt(value) || (value.isMeta && isMessage(value) && betweenTurns.has(parent))) starts.add(line);
    const isLastAnswer = value.type === 'assistant' && !hasBlock(value, 'tool_use');
    if (isLastAnswer || (!isMessage(value) && betweenTurns.has(parent))) betweenTurns.add(line);
  }
  return starts;
}

/**
 * The lines that no rewind or retry has replaced. Parallel calls and progress lines fork the tree too, so the path to
 * the last message is not enough: a side branch is dropped only from a turn's start, or from an answer given anew.
 */
export function liveLines(lines: Placed[], unread: Unread): Placed[] {
  const parents = linkLines(parentsFirst(mainLines(lines, unread)));
  const starts = turnStarts(parents);
  const linked = [...parents.keys()];
  const path = new Set<Placed>();
  for (let line = linked.findLast(({ value }) => isMessage(value)); line; line = parents.get(line)) path.add(line);
  const answerTo = new Map<Placed | undefined, Placed>();
  for (const line of path) if (line.value.type === 'assistant') answerTo.set(parents.get(line), line);

  const dropped = new Set<Placed | undefined>();
  for (const [line, parent] of parents) {
    if (path.has(line)) continue;
    const isRetried = line.value.type === 'assistant' && parent?.value.type === 'user' && answerTo.has(parent);
    const responseId = messageIn(line.value).id;
    const isSameResponse = responseId && responseId === valueAt(answerTo.get(parent)?.value, ['message', 'id']);
    if (!dropped.has(parent) && !starts.has(line) && (!isRetried || isSameResponse)) continue;
    dropped.add(line);
    if (isMessage(line.value)) unread.omit('a message that was rewound', line.place);
  }
  return linked.filter((line) => !dropped.has(line));
}
