import { isBlamed } from '@threadkeep/formats';
import {
  definePlugin,
  type Exchange,
  isModelError,
  type ModelError,
  modelName,
  type Plugin,
  type RequestContext,
  type Session,
  type Snapshot,
  z,
} from '@threadkeep/sdk';
import { history, trimEntry } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { planPruning, pruningSchema } from './pruning.js';
import { blamesFiles, planAfterRefusal, planAfterRejection, planWithoutFiles } from './rejections.js';
import { breaksRules, flatten, repair, type Strictness } from './repair.js';

// Each remedy is tried once in an exchange.
const NO_OLD_THINKING = 'no old thinking';
const STRICT_FORM = 'the strict form of messages';
const PLAIN_TEXT = 'history as plain text';

/** What one model has shown, by rejecting this conversation's requests, that it demands. */
const demandsSchema = z.object({ model: z.string(), form: z.boolean(), freshThinking: z.boolean() });

function demandsOf({ row }: Snapshot, model: string): z.output<typeof demandsSchema> {
  const stored = row?.modelDemands ? demandsSchema.safeParse(row.modelDemands).data : undefined;
  return stored?.model === model ? stored : { model, form: false, freshThinking: false };
}

async function noteDemand(session: Session, model: string, demand: keyof Strictness): Promise<void> {
  await session.commit({ patch: { modelDemands: { ...demandsOf(session, model), [demand]: true } } });
}

function strictness(model: string, { session, exchange }: RequestContext): Strictness {
  const demands = demandsOf(session, model);
  const isTried = exchange?.remedies.some((remedy) => remedy === STRICT_FORM || remedy === PLAIN_TEXT) ?? false;
  return { form: demands.form || isTried, freshThinking: demands.freshThinking };
}

/** The repair that has yet to be tried for an invalid request, if there is one. */
function nextRepair(failure: ModelError, { session, remedies, request }: Exchange): string | undefined {
  if (isBlamed(failure, 'thinking') && !remedies.includes(NO_OLD_THINKING)) return NO_OLD_THINKING;
  if (!isBlamed(failure, 'history') || remedies.includes(PLAIN_TEXT)) return undefined;
  if (request?.model.takesAsGiven && !remedies.includes(STRICT_FORM) && breaksRules(request)) return STRICT_FORM;
  // Files have a remedy of their own, which has been tried by now.
  return history(session.branch).length > 1 && !blamesFiles(failure) ? PLAIN_TEXT : undefined;
}

/** Makes each outgoing request valid for its provider, under any loop, and prunes old tool results. Stored messages never change. */
export const hygiene: Plugin = definePlugin({
  name: 'hygiene',
  ...BUNDLED,
  config: { 'agents.defaults.contextPruning': pruningSchema },
  rowFields: { modelDemands: { schema: demandsSchema, lifetime: 'conversation' } },
  setup(api) {
    api.on(
      'prepareContext',
      (request, context) => {
        if (context.isScreening) return request;
        const given = context.exchange?.remedies.includes(PLAIN_TEXT) ? flatten(request) : request;
        return repair(given, context, strictness(modelName(request.model), context));
      },
      { order: 'repair' },
    );

    api.on('recoverContext', async (error, exchange) => {
      const { session, request } = exchange;
      if (!isModelError(error, 'invalid_request')) return undefined;
      const remedy = nextRepair(error, exchange);
      if (remedy === NO_OLD_THINKING) {
        // Thinking from before the latest trim entry is stale, so an empty trim drops all of it for good.
        await session.commit({ append: [trimEntry({})] });
        if (request) await noteDemand(session, modelName(request.model), 'freshThinking');
      }
      if (remedy === PLAIN_TEXT)
        api.log.warn(
          { sessionKey: session.key },
          `${error.message} Trying again with the earlier turns as plain text.`,
        );
      return remedy ? { remedy } : undefined;
    });

    api.on('settle', async ({ session, request, remedies }, { status }) => {
      if (request && status === 'answered' && remedies.at(-1) === STRICT_FORM)
        await noteDemand(session, modelName(request.model), 'form');
    });

    const pruning = api.config['agents.defaults.contextPruning'];
    api.on('planView', (view, exchange) => {
      const { failure } = view;
      const { remedies } = exchange;
      if (failure?.kind === 'refused') return planAfterRefusal(view, failure, remedies);
      if (failure?.kind === 'invalid_request') {
        const withoutFiles = planWithoutFiles(view, failure, remedies);
        if (withoutFiles && blamesFiles(failure)) return withoutFiles;
        // Repairs lose nothing for good, so they are tried before anything is hidden on a mere suspicion.
        return nextRepair(failure, exchange) ? undefined : (planAfterRejection(view, remedies) ?? withoutFiles);
      }
      if (failure || pruning.mode === 'off') return undefined;
      return { changes: planPruning(view, pruning, (exchange.ownModel ?? view.model).contextWindow) };
    });
  },
});
