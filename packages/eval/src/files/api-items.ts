// What the formats of Anthropic's and OpenAI's APIs read. They pass over anything else in silence, so it is noted here.
import { blocksIn } from '@threadkeep/formats/wire';
import { type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import type { Unread } from './unread.js';

const ANTHROPIC_BLOCK = /^(text|image|document|search_result|(redacted_)?thinking|(\w+_)?tool_(use|result))$/;
const RESPONSES_ITEM =
  /^(|message|agent_message|reasoning|compaction(_summary)?|additional_tools|\w+_call(_output)?|tool_search_output)$/;
const RESPONSES_PART = /^((input_|output_)?text|refusal|input_(image|file))$/;

/** The message without the blocks that are not understood. */
export function knownAnthropicBlocks(message: JsonObject, unread: Unread, place: string): JsonObject[] {
  return blocksIn(message).filter((block) => {
    const isKnown = ANTHROPIC_BLOCK.test(stringOf(block.type));
    if (!isKnown) unread.noteBlock(block, place);
    return isKnown;
  });
}

/** The item without the parts that are not understood, or nothing if it is not understood at all. */
export function knownResponsesItem(item: JsonObject, unread: Unread, place: string): JsonObject[] {
  if (!RESPONSES_ITEM.test(stringOf(item.type)) || !(item.type ?? item.role)) {
    unread.noteName('the item type', item.type, place);
    return [];
  }
  if (!item.role || !Array.isArray(item.content)) return [item];
  const content = objectsIn(item.content).filter((part) => {
    const isKnown = RESPONSES_PART.test(stringOf(part.type));
    if (!isKnown) unread.noteBlock(part, place);
    return isKnown;
  });
  return [{ ...item, content }];
}
