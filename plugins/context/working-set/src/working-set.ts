// The `planView` tap. It reads the view, asks the pure policy, and keeps the row's figures.
import type { Exchange, Host, View, ViewChange, ViewEntry, ViewPlan } from '@threadkeep/sdk';
import { screenMessages } from '@threadkeep/transcript';
import { withNewCalls } from './account.js';
import { noteFetched, openedInPlace } from './fetched.js';
import { type Decision, decide } from './plan.js';
import { restore } from './restore.js';
import { toolUses } from './roles.js';
import type { Settings } from './settings.js';
import { type RowState, rowStateOf } from './state.js';
import { isStub, stubsFor } from './stubs.js';
import { sumOf } from './sum.js';

const WITHOUT_QUOTES = 'without recalled passages';
const OLD_OUTPUT_HIDDEN = 'old output hidden';

const whole = ({ id }: ViewEntry): ViewChange => ({ id, show: 'whole' });

/** Quotes are the one part of a request that nobody asked for, so they go first when it is rejected. */
function planWithoutQuotes({ entries }: View): ViewPlan | undefined {
  const asked = entries.findLast(({ message }) => message.role === 'user' || message.role === 'assistant');
  return asked?.shape.show === 'prefaced' ? { changes: [whole(asked)], remedy: WITHOUT_QUOTES } : undefined;
}

/** The stubs of a batch. Old quotes go with it, if it loses their part of the cache anyway. */
async function batchOf(host: Host, view: View, exchange: Exchange, hide: readonly ViewEntry[]): Promise<ViewChange[]> {
  const { entries, cache } = view;
  const { session, route } = exchange;
  const messages = hide.map(({ message }) => message);
  const stubs = stubsFor(view, hide, await screenMessages(host, { session, route }, messages));
  const first = cache.isWarm ? entries.findIndex((entry) => hide.includes(entry)) : 0;
  const asked = entries.findLastIndex(({ message }) => message.role === 'user');
  const quoted = entries.slice(first, Math.max(0, asked)).filter(({ shape }) => shape.show === 'prefaced');
  return [...stubs, ...quoted.map(whole)];
}

function withHidden(state: RowState, view: View, hide: readonly ViewEntry[], changes: readonly ViewChange[]): RowState {
  const shapes = new Map(changes.map((change) => [change.id, change]));
  const freed = sumOf(hide, (entry) => entry.shownTokens - entry.tokensAs(shapes.get(entry.id) ?? entry.shape));
  return {
    ...state,
    hidden: state.hidden + hide.length,
    hiddenTokens: state.hiddenTokens + freed,
    opened: openedInPlace(view).flatMap(({ id }) => (shapes.has(id) ? [] : id)),
  };
}

export async function planView(
  host: Host,
  settings: Settings,
  view: View,
  exchange: Exchange,
): Promise<ViewPlan | undefined> {
  const { session, ownModel, standIn } = exchange;
  const withoutQuotes = (view.failure ?? view.tooLarge) && planWithoutQuotes(view);
  if (withoutQuotes || view.failure) return withoutQuotes;
  // Nothing is stored for a model that is only passing through.
  if (ownModel || standIn) return undefined;
  const { entries } = view;
  const messages = entries.map(({ message }) => message);
  const uses = toolUses(messages, settings);
  const stored = rowStateOf(session);
  const hasFigures = stored.billedTo !== undefined;
  const { state, toShow } = noteFetched(view, uses, hasFigures ? withNewCalls(stored, view) : stored);

  const { hide, keepTokens, spareTokens }: Decision =
    uses.length > 0 ? decide(view, uses, settings, state) : { hide: [] };
  const changes = [...(hide.length > 0 ? await batchOf(host, view, exchange, hide) : []), ...toShow.map(whole)];

  if (settings.restore && hide.length > 0) host.find('recall')?.prepare(session.snapshot());
  const hasLeft = hide.length > 0 || messages[0]?.role === 'compactionSummary' || entries.some(isStub);
  const quotes =
    settings.restore && hasLeft && !view.tooLarge ? await restore(host, view, exchange, settings) : undefined;
  if (quotes) changes.push(quotes.change);

  const isDue = hasFigures
    ? state.steps >= stored.steps + settings.figuresEverySteps || state.summaryId !== stored.summaryId
    : keepTokens !== undefined;
  if (isDue || changes.length > 0 || state.rereads > stored.rereads) {
    const next = { ...withHidden(state, view, hide, changes), restored: state.restored + (quotes?.passages ?? 0) };
    await session.commit({ patch: { workingSet: hasFigures ? next : withNewCalls(next, view) } });
  }
  if (view.tooLarge) return hide.length > 0 ? { changes, remedy: OLD_OUTPUT_HIDDEN } : undefined;
  return { changes, spareTokens, summarize: keepTokens === undefined ? undefined : { keepTokens } };
}
