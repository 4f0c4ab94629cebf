// A stub can always be opened. Where the caller offers no tool for that, one is added to its request and answered here.
import {
  type Message,
  messageOf,
  type RowField,
  type Session,
  ThreadkeepError,
  type Tool,
  type ToolCall,
  type ToolResultMessage,
  type ToolSpec,
  z,
} from '@threadkeep/sdk';
import {
  type ContextItem,
  filesOf,
  imagesOf,
  outgoingItems,
  readToolAmong,
  shapeOf,
  shortId,
  textBlock,
  trimEntry,
  trimFor,
} from '@threadkeep/transcript';
import type { Item } from './items.js';
import type { CallScope } from './side-call.js';
import { written } from './stored.js';
import { runTool } from './tools.js';

/** Set when the tool is first added. It then stays, since any change to the tools costs the whole cache. */
export const ADDED_TOOL_FIELD: Record<string, RowField> = {
  hasAddedTool: { schema: z.boolean(), lifetime: 'conversation' },
};

/** After so many responses in a row that only open things, the model is told to go on, and then the call fails. */
const MOST_ROUNDS = { answered: 10, refused: 2 };

const isStub = (item: ContextItem): boolean => shapeOf(item).show === 'stub';
const hasFiles = ({ message, unshaped = message }: ContextItem): boolean =>
  imagesOf(unshaped).length + filesOf(unshaped).length > 0;

function toolToAdd<Native>({ host, plan }: CallScope<Native>): Tool | undefined {
  const { takesAddedTools, tools = [], isStructured } = plan;
  // Some providers refuse tools in a request for JSON.
  if (!takesAddedTools || (tools.length === 0 && isStructured)) return undefined;
  const registered = host.registered('tools');
  const names = tools.map(({ name }) => name);
  return readToolAmong(names, registered)
    ? undefined
    : registered.get(readToolAmong(registered.keys(), registered) ?? '');
}

/** The added tool of one call. */
export class AddedTool<Native> {
  /** What the next request is sent with. */
  offered: readonly ToolSpec[] = [];
  /** The calls and their results. They follow this call's prompt, and are never stored. */
  tail: Pick<Item<Native>, 'message' | 'native'>[] = [];
  readonly #tool: Tool | undefined;
  #opened: ContextItem[] = [];
  #rounds = 0;

  constructor(private readonly scope: CallScope<Native>) {
    this.#tool = toolToAdd(scope);
  }

  /** What the plugins plan with. They hide only what can be opened, so they must see the tool before it is needed. */
  available({ row }: Session): ToolSpec[] {
    if (!this.#tool || !(this.scope.plan.tools?.length || row?.hasAddedTool)) return [];
    const { name, description, parameters } = this.#tool;
    return [{ name, description, parameters }];
  }

  /** Offers the tool if this conversation has ever had a stub. */
  async offer(session: Session, context: readonly ContextItem[]): Promise<void> {
    const tools = this.available(session);
    if (tools.length === 0) return;
    if (!session.row?.hasAddedTool && context.some(isStub)) await session.commit({ patch: { hasAddedTool: true } });
    if (session.row?.hasAddedTool) this.offered = tools;
  }

  isCalledBy({ name }: ToolCall): boolean {
    return name === this.offered[0]?.name;
  }

  /** Notes the stubs that these calls name. True if one has a file, which the tool's text cannot give. */
  noteOpened({ branch }: Pick<Session, 'branch'>, calls: readonly ToolCall[]): boolean {
    const ids = calls.map((call) => call.arguments.id);
    const isNamed = ({ entry }: ContextItem): boolean => ids.includes(shortId(entry.id)) || ids.includes(entry.id);
    const named = outgoingItems(branch).filter((item) => isStub(item) && isNamed(item));
    this.#opened.push(...named);
    return named.some(hasFiles);
  }

  /** Runs the calls of a response. The session must not be held, since the tool reads it. */
  async answer(response: readonly Item<Native>[], calls: readonly ToolCall[]): Promise<void> {
    if (++this.#rounds > MOST_ROUNDS.answered + MOST_ROUNDS.refused)
      throw new ThreadkeepError(
        'TOOL_LOOP',
        `The model did nothing but call ${this.#tool?.name}, ${this.#rounds} times in a row.`,
      );
    const results = await Promise.all(calls.map((call) => this.#run(call)));
    const { format } = this.scope.plan;
    this.tail.push(...response, ...results.map((message) => ({ message, native: written(format, message) })));
  }

  /** Shows what was opened in its own place from now on, since the caller's history will not have the results. */
  async showInPlace(session: Session): Promise<void> {
    const trims = this.#opened.map(({ entry }) => [entry.id, trimFor({ show: 'whole' }, this.#tool?.name)] as const);
    this.#opened = [];
    this.tail = [];
    if (trims.length > 0) await session.commit({ append: [trimEntry(Object.fromEntries(trims))] });
  }

  get tailMessages(): Message[] {
    return this.tail.map(({ message }) => message);
  }

  async #run({ id, name, arguments: args }: ToolCall): Promise<ToolResultMessage> {
    const { host, key, plan } = this.scope;
    const result = { role: 'toolResult', toolCallId: id, toolName: name, timestamp: 0 } as const;
    try {
      if (this.#rounds > MOST_ROUNDS.answered) throw new Error('That is enough for now. Go on with what you have.');
      const text = await runTool(host, key, this.#tool as Tool, args, { callId: id, signal: plan.signal });
      return { ...result, content: [textBlock(text)], isError: false };
    } catch (error) {
      return { ...result, content: [textBlock(messageOf(error))], isError: true };
    }
  }
}
