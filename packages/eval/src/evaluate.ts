import type { Kernel } from '@threadkeep/kernel';
import {
  progress,
  requireProvider,
  type Setup,
  trialKey,
  warn,
  withIsolatedKernel,
  workspace,
} from '@threadkeep/library/internal';
import {
  isThreadkeepError,
  type Message,
  type ModelInfo,
  modelName,
  ThreadkeepError,
  type Tokenizer,
} from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/storage-memory';
import { valueAt } from '@threadkeep/util';
import { compareAtCuts, type CutsReport } from './cuts/compare.js';
import { createWitness } from './cuts/contestants.js';
import { type Conversation, sampleConversation } from './files/read.js';
import { billFor } from './player/bill.js';
import { Player } from './player/player.js';
import { AT_THRESHOLD, withCacheOf, withoutFiles } from './player/stand-ins.js';
import { type Exam, examFor } from './questions/exam.js';
import { Judge, judged } from './questions/judge.js';
import {
  type Entrant,
  modelFor,
  type Played,
  playSession,
  pluginsForPlay,
  rememberingCounts,
  TAIL_ONLY,
} from './questions/play.js';
import { percentage, scoreOf } from './questions/score.js';
import { SessionBuilder, type Sizing } from './questions/sessions.js';
import { messagesToReplay } from './replay/replay.js';
import type { Evaluation, Ranked } from './report/tables.js';

export interface Choices extends Sizing {
  provider?: string[];
  model?: string;
  judge?: string;
  rounds: number;
  scoreOnly?: boolean;
}

/** These call a model many times, so they run only when named. So does `masking`, once there is a model for it to call. */
const MODEL_PROVIDERS = ['default', 'safeguard', 'observations'];

const BILL_WINDOW = 200_000;

interface Plan {
  providers: string[];
  exams: Exam[];
  /** The transcripts that have tool calls, for the bill. */
  recordings: Message[][];
  tokenizer: Tokenizer;
  /** The model that the played sessions have as their own. */
  model?: ModelInfo;
  cuts?: CutsReport;
}

interface Runs {
  runs: { exam: Exam; played: Played }[];
  firstError?: string;
}

async function sessionModel(kernel: Kernel, chosen: string | undefined): Promise<ModelInfo | undefined> {
  if (chosen) return kernel.use('models').resolve(chosen);
  try {
    return (await kernel.find('models')?.chain('main'))?.[0];
  } catch (error) {
    if (isThreadkeepError(error, 'NO_MODEL')) return undefined;
    throw error;
  }
}

function examsFor(tokenizer: Tokenizer, conversations: readonly Conversation[] | undefined, sizing: Sizing): Exam[] {
  const builder = new SessionBuilder(tokenizer, sizing);
  const sessions = conversations ? builder.from(conversations) : builder.bundled();
  const exams = sessions.map((session) => examFor(session, tokenizer));
  if (exams.some(({ probes }) => probes.length > 0)) return exams;
  throw new ThreadkeepError(
    'NOTHING_TO_SCORE',
    'No question can be asked. A conversation must have messages, and each answer must stand in one sentence of the conversation, with a word of its question, before the last window.',
  );
}

/** Checks every choice before the first paid call, and takes the measures that need no played session. */
function prepare(setup: Setup, conversations: readonly Conversation[] | undefined, choices: Choices): Promise<Plan> {
  const witness = createWitness();
  const overrides = { 'agents.defaults.compaction.model': choices.model };
  return withIsolatedKernel(setup, { plugins: [...setup.plugins, witness], overrides }, async (kernel, signal) => {
    const model = await sessionModel(kernel, choices.model);
    if (choices.judge) await kernel.use('models').resolve(choices.judge);
    const hasModel = model ?? valueAt(setup.config, ['agents', 'defaults', 'compaction', 'model']);
    const costly = hasModel ? [...MODEL_PROVIDERS, 'masking'] : MODEL_PROVIDERS;
    const registered = [...kernel.registered('compactionProviders').keys()];
    const providers = [...new Set(choices.provider ?? registered.filter((id) => !costly.includes(id)))];
    for (const id of providers) requireProvider(kernel, id);

    const tokenizer = rememberingCounts(kernel.use('tokenizer'));
    const exams = examsFor(tokenizer, conversations, choices);
    const transcripts = conversations?.filter(({ questions }) => !questions) ?? [sampleConversation()];
    if (choices.scoreOnly || transcripts.length === 0) return { providers, exams, recordings: [], tokenizer, model };
    const recordings = transcripts
      .map(({ branch, name }) => messagesToReplay(branch, name))
      .filter((messages) => messages.some(({ role }) => role === 'toolResult'));
    const trial = { ...choices, providers, signal, lastReturned: () => witness.last() };
    return { providers, exams, recordings, tokenizer, model, cuts: await compareAtCuts(kernel, transcripts, trial) };
  });
}

/** Runs `work` with one provider, on a kernel of its own. Its second argument gathers the kernel's warnings. */
function withEntrant<Result>(
  setup: Setup,
  { provider, settings }: { provider: string; settings?: object },
  { tokenizer, model }: Plan,
  choices: Choices,
  work: (entrant: Entrant, warnings: readonly string[]) => Promise<Result>,
): Promise<Result> {
  const player = new Player();
  const plugins = [...pluginsForPlay(setup.plugins, tokenizer), player.plugin];
  const overrides = {
    'agents.defaults.model': choices.model,
    'agents.defaults.contextPruning': null,
    'agents.defaults.compaction.model': choices.model ? null : undefined,
    'agents.defaults.compaction.enabled': true,
    'agents.defaults.compaction.truncateAfterCompaction': false,
    'agents.defaults.compaction.keepRecentTokens': choices.keepRecentTokens,
    'plugins.entries.compaction.config.summaryTokens': choices.summaryTokens,
    ...settings,
  };
  const warnings: string[] = [];
  const log = { write: (line: string) => void warnings.push((JSON.parse(line) as { msg: string }).msg) };
  const standIns = { storage: memoryStorage(), workspace: withoutFiles(workspace) };
  const variation = { plugins, standIns, provider, overrides, clock: player.clock, log };
  return withIsolatedKernel(setup, variation, (kernel, signal) =>
    work({ kernel, player, provider, summarizer: model, signal }, warnings),
  );
}

/** Plays each exam's session. The working set is off, so that all that is kept is the provider's own work. */
function playAll(setup: Setup, provider: string, plan: Plan, choices: Choices, advance: () => void): Promise<Runs> {
  const settings = { ...AT_THRESHOLD.overrides, 'plugins.entries.compaction-masking.config.restore': false };
  return withEntrant(setup, { provider, settings }, plan, choices, async (entrant, warnings) => {
    const runs = [];
    for (const exam of plan.exams) {
      runs.push({ exam, played: await playSession(entrant, exam) });
      advance();
    }
    return { runs, firstError: runs.some(({ played }) => played.fallbacks > 0) ? warnings[0] : undefined };
  });
}

/** Plays the agents' transcripts as they were recorded: under two policies to beat, and with each provider as configured. */
async function compareBills(setup: Setup, plan: Plan, choices: Choices): Promise<Evaluation['bills']> {
  const { recordings } = plan;
  if (recordings.length === 0) return undefined;
  const policies = [
    { name: AT_THRESHOLD.name, provider: 'extractive', settings: AT_THRESHOLD.overrides },
    { name: 'working set', provider: 'extractive', settings: { 'plugins.entries.working-set.config': null } },
    ...plan.providers.filter((id) => id !== 'extractive').map((provider) => ({ name: provider, provider })),
  ];
  const contextWindow = choices.contextWindow ?? BILL_WINDOW;
  const show = progress('Billing conversation', policies.length * recordings.length);
  let done = 0;
  const bills = [];
  for (const policy of policies) {
    const bill = await withEntrant(setup, policy, plan, choices, async (entrant) => {
      const { kernel, player, signal } = entrant;
      const model = withCacheOf(
        modelFor(entrant, contextWindow),
        plan.model && modelName(plan.model),
        recordings.flat(),
      );
      const played = [];
      for (const messages of recordings) {
        played.push(await player.play(kernel, messages, { key: trialKey(), model, signal, chargesMisses: true }));
        show(++done);
      }
      return billFor(played, model);
    });
    bills.push({ policy: policy.name, contextWindow, ...bill });
  }
  return bills;
}

/** Adds a reader's answers to each provider's papers, and returns how it does on the conversations themselves. */
function judgeAll(
  setup: Setup,
  name: string,
  exams: readonly Exam[],
  field: readonly (Runs & { ranked: Ranked })[],
): Promise<Evaluation['judge']> {
  return withIsolatedKernel(setup, {}, async (kernel, signal) => {
    const model = await kernel.use('models').resolve(name);
    const show = progress('Judging, question', (field.length + 1) * exams.flatMap(({ probes }) => probes).length);
    let done = 0;
    const judge = new Judge(kernel, model, signal, () => show(++done));
    for (const { runs, ranked } of field) {
      if (!runs.every(({ played }) => judge.canRead(played.work))) {
        warn(
          `What "${ranked.id}" kept does not fit the window of ${name}, so it is not judged. Choose another --judge, or a smaller --context-window.`,
        );
        continue;
      }
      for (const [index, { exam, played }] of runs.entries()) {
        const readings = await judge.readWork(played.work, exam);
        for (const [at, answer] of ranked.papers[index]?.answers.entries() ?? []) answer.read = readings[at];
      }
      const answers = ranked.papers.map((paper) => paper.answers);
      const agreement = answers.flat().map(({ verdict, read }) => Number((verdict === 'kept') === read?.isRight));
      const readings = answers.map((each) => each.flatMap(({ read }) => read ?? []));
      ranked.judged = { ...judged(readings), agreement: percentage(agreement) };
    }
    const whole = [];
    for (const exam of exams) whole.push(await judge.readWhole(exam));
    return { model: modelName(model), ceiling: judged(whole), ceilingFromParts: judge.hasReadParts };
  });
}

/** Scores providers on conversations, or without any on the bundled set. */
export async function evaluate(
  setup: Setup,
  conversations: readonly Conversation[] | undefined,
  choices: Choices,
): Promise<Evaluation> {
  const prepared = await prepare(setup, conversations, choices);
  const exams = prepared.exams.filter(({ probes }) => probes.length > 0);
  const ids = [TAIL_ONLY, ...prepared.providers];
  const show = progress('Playing conversation', ids.length * exams.length);
  let done = 0;
  const field = [];
  for (const id of ids) {
    const { runs, firstError } = await playAll(setup, id, { ...prepared, exams }, choices, () => show(++done));
    const atCuts = prepared.cuts?.providers.find((each) => each.id === id);
    const ranked: Ranked = { id, baseline: id === TAIL_ONLY, ...scoreOf(runs), ...atCuts };
    field.push({ runs, ranked: { ...ranked, firstError: ranked.firstError ?? firstError } });
  }
  const judge = choices.judge ? await judgeAll(setup, choices.judge, exams, field) : undefined;
  const played: Evaluation['providers'] = field.map(({ ranked }) => ranked);
  const unplayed = (prepared.cuts?.providers ?? [])
    .filter(({ id }) => !ids.includes(id))
    .map((each) => ({ ...each, score: 0 }));
  const questions = exams.flatMap(({ probes }) => probes).length;
  return {
    bills: await compareBills(setup, prepared, choices),
    questions,
    unasked: prepared.exams.flatMap(({ session }) => session.questions).length - questions,
    sessions: exams.map(({ session: { name, contextWindow }, tokens }) => ({ name, tokens, contextWindow })),
    judge,
    ...prepared.cuts,
    providers: played.toSpliced(1, 0, ...unplayed),
  };
}
