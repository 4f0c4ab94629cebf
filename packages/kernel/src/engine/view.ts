// Runs the `planView` taps. Each sees the view as the taps before it left it, and the engine stores the net result.
import {
  type Branch,
  type CacheState,
  type Clock,
  type Compactor,
  type Entry,
  type Exchange,
  type Message,
  type ModelInfo,
  type ModelRequest,
  type Shape,
  type Snapshot,
  type Tap,
  ThreadkeepError,
  type Tokenizer,
  type Tool,
  type View,
  type ViewBudget,
  type ViewChange,
  type ViewEntry,
  type ViewPlan,
  z,
} from '@threadkeep/sdk';
import {
  applyTrim,
  budgetFor,
  cacheLifetime,
  carriedBy,
  type ContextItem,
  copyMessage,
  countOverhead,
  isInjected,
  latestCompaction,
  measureContext,
  outgoingItems,
  outgoingMessages,
  promptTokens,
  readToolAmong,
  shapeOf,
  toolCalls,
  type Trim,
  trimEntry,
  trimFor,
} from '@threadkeep/transcript';
import { isPlainObject, memoized } from '@threadkeep/util';

const id = z.string();
const chars = z.int().nonnegative();
const text = z.string().regex(/\S/, 'Providers refuse a blank text');
const changeSchema = z.discriminatedUnion('show', [
  z.strictObject({ id, show: z.literal('whole') }),
  z.strictObject({ id, show: z.literal('prefaced'), text }),
  z.strictObject({ id, show: z.literal('shortened'), head: chars, tail: chars }),
  z.strictObject({ id, show: z.literal('stub'), text, inSummaries: z.boolean().optional() }),
  z.strictObject({ id, show: z.literal('withheld'), text }),
]);
const planSchema = z.strictObject({
  // Most changes are no change at all, so each is checked only once it is known to be one.
  changes: z.custom<ViewChange[]>(Array.isArray, 'Expected an array').optional(),
  store: z.enum(['now', 'ifAnswered', 'never']).optional(),
  summarize: z.union([z.boolean(), z.strictObject({ keepTokens: z.number().nonnegative() })]).optional(),
  spareTokens: z.number().nonnegative().optional(),
  remedy: z.string().optional(),
  error: z.instanceof(Error).optional(),
});

export interface ViewInput extends Pick<View, 'failure' | 'tooLarge'> {
  session: Snapshot;
  prompt: Pick<ModelRequest, 'model' | 'system' | 'tools'>;
  clock: Clock;
  registeredTools: ReadonlyMap<string, Tool>;
  tokenizer(this: void): Tokenizer;
  compactor?: Compactor;
  /** The entries that remedies have shortened in this exchange. Showing more of one would bring the failure back. */
  cured: ReadonlySet<string>;
}

/** The taps of other people's plugins read copies, so that a change made in place never reaches the history. */
const copyOf = memoized((message: Message) => copyMessage(message));

/** Everything but the id is worked out when it is read, so a tap pays only for the entries that it looks at. */
class LazyEntry implements ViewEntry {
  readonly id: string;
  readonly #item: ContextItem;
  readonly #tokenizer: () => Tokenizer;
  readonly #isTrusted: boolean;

  constructor(item: ContextItem, tokenizer: () => Tokenizer, isTrusted: boolean) {
    this.id = item.entry.id;
    this.#item = item;
    this.#tokenizer = tokenizer;
    this.#isTrusted = isTrusted;
  }

  get #whole(): Message {
    return this.#item.unshaped ?? this.#item.message;
  }

  get message(): Message {
    return this.#isTrusted ? this.#whole : copyOf(this.#whole);
  }

  get shown(): Message {
    return this.#isTrusted ? this.#item.message : copyOf(this.#item.message);
  }

  get shape(): Shape {
    return shapeOf(this.#item);
  }

  get chosenBy(): string | undefined {
    return this.#item.trim?.by;
  }

  get tokens(): number {
    return this.#tokenizer().countMessage(this.#whole);
  }

  get shownTokens(): number {
    return this.#tokenizer().countMessage(this.#item.message);
  }

  tokensAs(shape: Shape): number {
    return this.#tokenizer().countMessage(applyTrim(this.#whole, trimFor(shape)));
  }
}

function cacheState(branch: Branch, model: ModelInfo, now: number): CacheState {
  const isResponse = (entry: Entry): boolean =>
    entry.type === 'message' && entry.message.role === 'assistant' && !isInjected(entry.message);
  const index = branch.findLastIndex(isResponse);
  const last = branch[index];
  if (last?.type !== 'message' || last.message.role !== 'assistant')
    return { isWarm: false, idleMs: Infinity, tokens: 0 };
  const idleMs = Math.max(0, now - Date.parse(last.timestamp));
  // A caller's own loop may store its answers without the model's name.
  const isSameModel = (last.message.model ?? model.id) === model.id;
  const isWarm = isSameModel && idleMs < cacheLifetime(model) && !latestCompaction(branch.slice(index));
  return { isWarm, idleMs, tokens: isWarm ? promptTokens(last.message.usage) : 0 };
}

function budgetOf({ session, prompt, tokenizer, compactor, tooLarge }: ViewInput): ViewBudget {
  const request = { ...(tooLarge ?? prompt), messages: outgoingMessages(session.branch) };
  if (compactor?.measure) return compactor.measure(session, request);
  const overhead = countOverhead(request, tokenizer());
  const size = measureContext(session.branch, request, tokenizer()).tokens;
  return { ...budgetFor({}, request.model, overhead), size, overhead };
}

/** The costly parts of a view, which are worked out when they are read. */
class LazyParts {
  readonly #input: ViewInput;
  readonly #isTrusted: boolean;
  #entries?: ViewEntry[];
  #budget?: ViewBudget;

  constructor(input: ViewInput, isTrusted: boolean) {
    this.#input = input;
    this.#isTrusted = isTrusted;
  }

  get entries(): ViewEntry[] {
    const { session, tokenizer } = this.#input;
    const toEntry = (item: ContextItem): ViewEntry => new LazyEntry(item, tokenizer, this.#isTrusted);
    return (this.#entries ??= outgoingItems(session.branch).map(toEntry));
  }

  get budget(): ViewBudget {
    return (this.#budget ??= budgetOf(this.#input));
  }
}

function viewOf(input: ViewInput, isTrusted: boolean): View {
  const { session, failure, tooLarge, registeredTools } = input;
  const { model, tools } = input.prompt;
  const offered = tools.map(({ name }) => name);
  const readTool = readToolAmong(offered, registeredTools);
  const cache = cacheState(session.branch, model, input.clock.now());
  const carried = carriedBy(session.branch).pluginState ?? {};
  return Object.assign(new LazyParts(input, isTrusted), { model, tools, readTool, cache, carried, failure, tooLarge });
}

/** Why an entry cannot have a shape, if it cannot. */
function objectionTo(
  { id, show }: ViewChange,
  item: ContextItem,
  plugin: string,
  all: ContextItem[],
): string | undefined {
  const owner = item.trim?.by;
  if (item.isWithheld && owner !== plugin)
    return `entry "${id}" was withheld${owner ? ` by "${owner}"` : ''}, and no other plugin may show it again`;
  if (item.entry.type === 'compaction') return `entry "${id}" is the summary, which is always whole`;
  if (show === 'shortened' && item.message.role === 'assistant')
    return `entry "${id}" is an assistant message, which cannot be shortened. Make it a stub`;
  const isAnswered = (): boolean => all.slice(all.indexOf(item)).some(({ message }) => message.role === 'assistant');
  if (show === 'prefaced' && (item.message.role !== 'user' || isAnswered()))
    return `entry "${id}" cannot be prefaced, since it is not a user's message that awaits its answer`;
  return undefined;
}

/** A result that is shown although its call is withheld, where one of the two has just changed. No provider takes that. */
function resultWithoutCall(items: readonly ContextItem[], changed: ReadonlyMap<string, Trim>): string | undefined {
  const callers = new Map<string, ContextItem>();
  for (const item of items) {
    const { entry, message, unshaped = message } = item;
    for (const call of toolCalls(unshaped)) callers.set(call.id, item);
    const caller = message.role === 'toolResult' ? callers.get(message.toolCallId) : undefined;
    if (caller?.isWithheld && !item.isWithheld && (changed.has(entry.id) || changed.has(caller.entry.id)))
      return entry.id;
  }
  return undefined;
}

function isSameShape(one: Shape, other: Shape): boolean {
  if (one.show === 'shortened') return other.show === one.show && other.head === one.head && other.tail === one.tail;
  if (one.show === 'stub')
    return other.show === one.show && other.text === one.text && !other.inSummaries === !one.inSummaries;
  if (one.show === 'prefaced') return other.show === one.show && other.text === one.text;
  return one.show === other.show;
}

const describeIssues = (error: z.ZodError): string => z.prettifyError(error).replace(/\s+/g, ' ');

/** One run of the `planView` taps, and what they decided. */
export class ViewPlanning {
  wantsSummary: Exchange['wantsSummary'] = false;
  spareTokens = 0;
  remedy?: string;
  error?: Error;
  readonly #changes = new Map<string, { trim: Trim; store: ViewPlan['store']; before: Shape }>();
  #session: Snapshot;

  constructor(private readonly input: ViewInput) {
    this.#session = input.session;
  }

  /** The changes that are to be stored at this time, by entry id. */
  trims(when: NonNullable<ViewPlan['store']>): Record<string, Trim> {
    const chosen = [...this.#changes].filter(([, { store = 'now' }]) => store === when);
    return Object.fromEntries(chosen.map(([entryId, { trim }]) => [entryId, trim]));
  }

  /** Asks one tap and takes in its plan. Fails with `BAD_VIEW_PLAN`, and then nothing of this run is stored. */
  async ask(plugin: { name: string; bundled?: boolean }, tap: Tap<'planView'>, exchange: Exchange): Promise<void> {
    if (this.error || this.remedy) return;
    const answer = await tap(viewOf({ ...this.input, session: this.#session }, plugin.bundled === true), exchange);
    // An arrow function returns its last expression, such as the map of `map.set(…)`. A list is a mistaken plan.
    if (!isPlainObject(answer) && !Array.isArray(answer)) return;
    const refuse = (problem: string): ThreadkeepError =>
      new ThreadkeepError('BAD_VIEW_PLAN', `Plugin "${plugin.name}" (hook planView) made a bad plan: ${problem}.`);
    const { data: plan, error } = planSchema.safeParse(answer);
    if (error) throw refuse(`it must be like { changes: [{ id, show }] }. ${describeIssues(error)}`);
    if (plan.changes?.length) this.#apply(plan, plugin.name, refuse);
    this.wantsSummary ||= plan.summarize ?? false;
    // Two taps may count the same entries.
    this.spareTokens = Math.max(this.spareTokens, plan.spareTokens ?? 0);
    if (this.input.failure ?? this.input.tooLarge) this.remedy = plan.remedy;
    this.error = plan.error;
  }

  #apply({ changes = [], store }: ViewPlan, plugin: string, refuse: (problem: string) => Error): void {
    const all = outgoingItems(this.#session.branch);
    const items = new Map(all.map((item) => [item.entry.id, item]));
    const trims = new Map<string, Trim>();
    for (const [index, change] of changes.entries()) {
      const item = items.get(change?.id);
      const shape = item && shapeOf(item);
      if (shape && isSameShape(change, shape)) continue;
      const { error } = changeSchema.safeParse(change);
      if (error) throw refuse(`changes[${index}] is not valid. ${describeIssues(error)}`);
      if (!shape) throw refuse(`the context has no entry "${change.id}". Take the ids from view.entries`);
      const objection = objectionTo(change, item, plugin, all);
      if (objection) throw refuse(objection);
      if (change.show === 'whole' && this.input.cured.has(change.id)) continue;

      const trim = trimFor(change, plugin);
      trims.set(change.id, trim);
      const before = this.#changes.get(change.id)?.before ?? shape;
      // One tap may undo what another did, and that must not cost the cache.
      if (isSameShape(change, before)) this.#changes.delete(change.id);
      else this.#changes.set(change.id, { trim, store, before });
    }
    if (trims.size === 0) return;

    const trial = { ...trimEntry(Object.fromEntries(trims)), id: '', parentId: null, timestamp: '' };
    const { key, agentId, row, header, transcriptId, bytes, branch } = this.#session;
    this.#session = { key, agentId, row, header, transcriptId, bytes, branch: [...branch, trial] };
    const orphan = resultWithoutCall(outgoingItems(this.#session.branch), trims);
    if (orphan) throw refuse(`result "${orphan}" would be shown without its call. Withhold or show both`);
  }
}

/** The form in which a tap is put on the hook. The engine calls the hook with its planning in place of a view. */
export function guardViewTap(plugin: { name: string; bundled?: boolean }, tap: Tap<'planView'>) {
  return (planning: ViewPlanning, exchange: Exchange): Promise<void> => planning.ask(plugin, tap, exchange);
}
