import { type Identity, identityOf, imageDigest, KnownFiles } from '@threadkeep/formats';
import type { MessageFormat, ModelMessage } from '@threadkeep/sdk';
import { imagesOf } from '@threadkeep/transcript';

/** A message of the caller's history. */
export interface Item<Native> {
  message: ModelMessage;
  identity: Identity;
  native: Native[];
}

/** A system message, and how many items came before it. */
interface Instruction<Native> {
  text: string;
  native: Native[];
  position: number;
}

/** A caller's messages, sorted into what is stored and what is only passed on. */
export interface History<Native> {
  items: Item<Native>[];
  instructions: Instruction<Native>[];
  /** What follows the last item and says nothing by itself. */
  rest: Native[];
  /** The caller's own list, if this is all of it. */
  given?: readonly Native[];
}

export function readHistory<Native>(format: MessageFormat<Native>, messages: readonly Native[]): History<Native> {
  const history: History<Native> = { items: [], instructions: [], rest: [], given: messages };
  const { items, instructions, rest } = history;
  for (const { native, message, system } of format.read(messages)) {
    if (system !== undefined) instructions.push({ text: system, native, position: items.length });
    else if (!message) rest.push(...native);
    else
      items.push({
        message,
        identity: identityOf(message),
        native: rest.length > 0 ? [...rest.splice(0), ...native] : native,
      });
  }
  return history;
}

/** The same, without reading the files that the session knows. Those of `added` are new, as are unanswered ones. */
export function readKnownHistory<Native>(
  files: KnownFiles | undefined,
  format: MessageFormat<Native>,
  messages: readonly Native[],
  added?: readonly Native[],
): History<Native> {
  function read(): History<Native> {
    const history = readHistory(format, messages);
    // No identity holds a result's images, but `noteEdits` compares their digests.
    for (const { message } of history.items) if (message.role === 'toolResult') imagesOf(message).forEach(imageDigest);
    return history;
  }
  const unanswered = ({ items }: History<Native>): unknown => unansweredItems(items).map(({ native }) => native);
  return files?.read(read, (history) => added ?? unanswered(history)) ?? readHistory(format, messages);
}

export const unansweredItems = <Native>(items: readonly Item<Native>[]): Item<Native>[] =>
  items.slice(items.findLastIndex(({ message }) => message.role === 'assistant') + 1);

export function readMessages<Native>(format: MessageFormat<Native>, messages: readonly Native[]): ModelMessage[] {
  return format.read(messages).flatMap(({ message }) => message ?? []);
}

export const systemText = <Native>({ instructions }: History<Native>): string =>
  instructions.map(({ text }) => text).join('\n\n');
