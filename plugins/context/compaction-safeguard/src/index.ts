import { definePlugin, type Plugin, type SummaryPlan } from '@threadkeep/sdk';
import {
  buildLedger,
  fitSummary,
  LEDGER_HEADING,
  searchableText,
  summaryBody,
  withAppendix,
} from '@threadkeep/summarize';
import { excerpt } from '@threadkeep/transcript';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { createProvider } from './provider.js';
import { quoteRequest, quoteRules, quoteTurns, withoutRepeats } from './quotes.js';
import { instructionsFor, type Settings, settingsSchema } from './settings.js';

/** The ledger's least and greatest share of the budget, beside a summary that has none of its own. */
const LEDGER_SHARE = { least: 0.15, most: 0.4 };
const FRAME_TOKENS = 20;

function safeguard(plan: SummaryPlan, settings: Settings): SummaryPlan {
  const { params, kept } = plan;
  const { tokenBudget, countTokens } = params;
  const { identifierPolicy, identifierInstructions } = settings;
  const isStrict = identifierPolicy === 'strict';
  const turns = quoteTurns(plan, settings.recentTurnsPreserve);
  const request = quoteRequest(plan);
  const room = tokenBudget - countTokens(turns + request) - FRAME_TOKENS;
  const bodyTokens = Math.floor(room - (isStrict ? tokenBudget * LEDGER_SHARE.least : 0));

  return {
    ...plan,
    params: {
      ...params,
      tokenBudget: bodyTokens,
      customInstructions: [instructionsFor(settings), params.customInstructions].filter(Boolean).join('\n\n'),
      summarizationInstructions: { identifierPolicy, identifierInstructions },
    },
    async finish(written) {
      const whole = summaryBody(written);
      const rules = quoteRules(plan, fitSummary(whole, bodyTokens, countTokens));
      const body = fitSummary(whole, bodyTokens - countTokens(rules), countTokens);
      const quotes = [rules, withoutRepeats(turns, body), request].filter(Boolean).join('\n\n');
      const free = tokenBudget - FRAME_TOKENS - countTokens(quotes) - countTokens(body);
      const ledgerTokens = written.includes(LEDGER_HEADING) ? free : Math.min(free, tokenBudget * LEDGER_SHARE.most);
      const present = [body, quotes, ...kept.map((message) => excerpt(searchableText(message), 4000))];
      const sources = { ...params, present, rescued: body === whole ? '' : whole };
      const ledger = isStrict ? await buildLedger(sources, ledgerTokens * 0.98, countTokens) : '';
      return plan.finish(whole && withAppendix(body, [quotes, ledger]));
    },
  };
}

/** Makes summaries safer: structure, stages and a quality check for the built-in one, and exact quotes and identifiers after any. */
export const compactionSafeguard: Plugin = definePlugin({
  name: 'compaction-safeguard',
  ...BUNDLED,
  config: { 'agents.defaults.compaction': settingsSchema },
  setup(api) {
    const settings = api.config['agents.defaults.compaction'];
    const provider = createProvider(settings, api.log);
    const isOn = settings.mode === 'safeguard' || settings.provider !== undefined;
    api.registerCompactionProvider({ ...provider, role: isOn ? 'builtIn' : undefined });
    api.on('event', (event) => {
      if (typeOfEvent(event) === 'erased') provider.forget(event.sessionKey);
    });
    if (isOn) api.on('planSummary', (plan) => safeguard(plan, settings));
  },
});
