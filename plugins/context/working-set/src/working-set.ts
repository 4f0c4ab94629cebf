// The taps. They read the view, ask the pure policy, and keep the row's figures.
import type { Exchange, Host, View, ViewChange, ViewEntry, ViewPlan } from '@threadkeep/sdk';
import { screenMessages, shortId } from '@threadkeep/transcript';
import { withNewCalls, withOpenings } from './account.js';
import { type Decision, decide, sum } from './plan.js';
import { fingerprintOf, isAlike, withPin } from './rereads.js';
import { restore } from './restore.js';
import { isToolTraffic, type ToolUse, toolUses } from './roles.js';
import type { Settings } from './settings.js';
import { carriedStateIn, type RowState, rowStateOf } from './state.js';
import { stubsFor } from './stubs.js';

/** A smaller result costs less to fetch again than to remember. */
const LEAST_PIN_TOKENS = 100;
/** The bills are stored this often, so that a summary seldom takes away calls that they have yet to take in. */
const STEPS_BETWEEN_FIGURES = 8;
const WITHOUT_QUOTES = 'without recalled passages';

const isStub = ({ shape }: ViewEntry): boolean => shape.show === 'stub';

/** The entries that have just brought back something that was hidden or summarised. */
function rereadsIn({ entries, carried, readTool }: View, uses: readonly ToolUse[], { pins }: RowState): ViewEntry[] {
  const isNew = ({ id }: ViewEntry): boolean => !pins.some((pin) => pin.id === id);
  const unread = entries.findLastIndex(({ message }) => message.role === 'assistant');
  function isReread({ call, result, resultAt }: ToolUse): boolean {
    if (call.name === readTool) return true;
    if ((entries[resultAt]?.tokens ?? 0) < LEAST_PIN_TOKENS) return false;
    const print = fingerprintOf(result);
    const copies = entries.filter(
      ({ message }, at) => at < unread && isAlike(fingerprintOf(message), print) && isToolTraffic(message),
    );
    return copies.length > 0 ? copies.every(isStub) : carriedStateIn(carried).gone.some((each) => isAlike(each, print));
  }
  const fetched = uses
    .filter((use) => use.resultAt > unread && isReread(use))
    .flatMap(({ resultAt }) => entries[resultAt] ?? []);
  return fetched.filter(isNew);
}

function withPins(state: RowState, rereads: readonly ViewEntry[]): RowState {
  let { pins } = state;
  for (const { id, message, tokens } of rereads)
    pins = withPin(pins, { id, tokens, print: fingerprintOf(message) }, state.steps);
  return { ...state, pins, rereads: state.rereads + rereads.length };
}

/** No tool returns an image or a file as it was, so one that the agent opens is shown again in its place. */
function openedFiles({ entries, readTool }: View, uses: readonly ToolUse[]): ViewEntry[] {
  const last = uses.at(-1)?.resultAt === entries.length - 1 ? uses.at(-1)?.callAt : undefined;
  const ids = uses.flatMap(({ call, callAt }) => (callAt === last && call.name === readTool ? call.arguments.id : []));
  const hasFiles = ({ message }: ViewEntry): boolean =>
    message.role === 'toolResult' && message.content.some((block) => block.type === 'image' || block.file);
  return ids.length > 0
    ? entries.filter((entry) => isStub(entry) && hasFiles(entry) && ids.includes(shortId(entry.id)))
    : [];
}

/** Quotes are the one part of a request that nobody asked for, so they go first when it is rejected. */
function planAfterFailure({ entries }: View): ViewPlan | undefined {
  const asked = entries.findLast(({ message }) => message.role === 'user' || message.role === 'assistant');
  return asked?.shape.show === 'prefaced'
    ? { changes: [{ id: asked.id, show: 'whole' }], remedy: WITHOUT_QUOTES }
    : undefined;
}

export async function planView(
  host: Host,
  settings: Settings,
  view: View,
  exchange: Exchange,
): Promise<ViewPlan | undefined> {
  const { session, route, ownModel, standIn } = exchange;
  if (view.failure ?? view.tooLarge) return planAfterFailure(view);
  // Nothing is stored for a model that is only passing through.
  if (ownModel || standIn) return undefined;
  const { entries } = view;
  const stored = rowStateOf(session);
  const before = stored.billedTo ? withNewCalls(stored, view) : stored;
  const uses = toolUses(
    entries.map(({ message }) => message),
    settings,
  );
  const opened = openedFiles(view, uses);
  const inPlace = entries.filter(
    ({ shape, chosenBy }) => shape.show === 'whole' && chosenBy && chosenBy === view.readTool,
  );
  const unseen = inPlace.filter(({ id }) => !before.opened.includes(id));
  const rereads = [...rereadsIn(view, uses, before), ...opened, ...unseen];
  const state = withPins(unseen.length > 0 ? withOpenings(before, unseen, view) : before, rereads);

  const { hide, keepTokens, spareTokens }: Decision =
    uses.length > 0 ? decide(view, uses, settings, state) : { hide: [] };
  const screened = await screenMessages(
    host,
    { session, route },
    hide.map(({ message }) => message),
  );
  const changes: ViewChange[] = hide.length > 0 ? stubsFor(view, hide, screened) : [];
  // Old quotes go with a batch, if it loses their part of the cache anyway.
  const first = entries.findIndex((entry) => hide.includes(entry));
  const asked = entries.findLastIndex(({ message }) => message.role === 'user');
  const quotes =
    first < 0
      ? []
      : entries
          .slice(view.cache.isWarm ? first : 0, Math.max(0, asked))
          .filter(({ shape }) => shape.show === 'prefaced');
  changes.push(...quotes.map(({ id }) => ({ id, show: 'whole' }) as const));
  changes.push(...opened.map(({ id }) => ({ id, show: 'whole' }) as const));

  if (settings.restore && hide.length > 0) host.find('recall')?.prepare(session.snapshot());
  const hasLeft = hide.length > 0 || entries[0]?.message.role === 'compactionSummary' || entries.some(isStub);
  const restored = settings.restore && hasLeft ? await restore(host, view, exchange, settings) : undefined;
  if (restored) changes.push(restored.change);
  const isBehind =
    stored.billedTo && (state.steps >= stored.steps + STEPS_BETWEEN_FIGURES || state.summaryId !== stored.summaryId);
  const isFirstSummary = !stored.billedTo && keepTokens !== undefined;
  if (changes.length + rereads.length > 0 || isBehind || isFirstSummary) {
    const stubs = new Map(changes.map((change) => [change.id, change]));
    const figures = {
      hidden: state.hidden + hide.length,
      hiddenTokens:
        state.hiddenTokens +
        sum(hide.map((entry) => entry.shownTokens - entry.tokensAs(stubs.get(entry.id) ?? entry.shape))),
      restored: state.restored + (restored?.passages ?? 0),
      opened: inPlace.flatMap(({ id }) => (stubs.has(id) ? [] : id)),
    };
    await session.commit({ patch: { workingSet: withNewCalls({ ...state, ...figures }, view) } });
  }
  return { changes, spareTokens, summarize: keepTokens === undefined ? undefined : { keepTokens } };
}
