import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import {
  expandHome,
  findStateDir,
  type GlobalFlags,
  loadSetup,
  printError,
  report,
  trialKey,
  withInterrupt,
  withIsolatedKernel,
  withScratchDir,
} from '@threadkeep/library/internal';
import { agentIdOf, isModelError, isThreadkeepError, modelName, parseKey, ThreadkeepError } from '@threadkeep/sdk';
import writeFileAtomic from 'write-file-atomic';
import { isFailure, quoted, usageError } from '../commands/flags.js';
import { describeImport, requireComplete } from '../commands/moving.js';
import { type Choice, configText } from './choice.js';
import { chooseModel, Questions } from './choose-model.js';
import type { Named } from './find-models.js';

const QUESTION = 'This is a test of the connection. Answer in one short sentence.';

interface Proof {
  model: string;
  reply: string;
}

/** Runs one whole turn under the config, in a state directory that is then thrown away. */
async function prove(flags: GlobalFlags): Promise<Proof> {
  return withIsolatedKernel(await loadSetup(flags), { log: { level: 'silent' } }, async (kernel) => {
    // The default agent's, whatever it is called.
    const { key: sessionKey } = await kernel.resolve(parseKey(trialKey()).rest);
    const [chosen] = await kernel.use('models').chain(agentIdOf(sessionKey));
    const model = modelName(chosen);
    printError(`Trying ${model} with one turn…`);
    // Naming the model rules out its fallbacks. As a guest's turn, it is offered none of the owner's tools.
    const { replies, error } = await kernel.handle({ text: QUESTION, sessionKey, model, owner: false });
    if (error) throw error;
    if (replies.length === 0)
      throw new ThreadkeepError('MODEL_FAILED', `${model} answered with no text. Choose another model.`);
    return { model, reply: replies.join('\n') };
  });
}

/** The same, for a config that is not saved yet. */
function proveText(text: string): Promise<Proof> {
  return withScratchDir(async (stateDir) => {
    await writeFile(join(stateDir, 'threadkeep.json'), text);
    return prove({ stateDir });
  });
}

const OWNER_ONLY = 0o600;

interface InitFlags extends GlobalFlags, Named {
  yes?: boolean;
  force?: boolean;
  import?: boolean | string;
}

interface Outcome extends Proof {
  configPath: string;
  backupPath?: string;
  importedFrom?: string;
}

const NEXT_STEPS = [
  ['chat', 'talk to it here'],
  ['gateway', 'serve channels, jobs and the console'],
] as const;

/** The commands to run next, each with what it is for. */
function nextSteps({ stateDir, config }: GlobalFlags, { importedFrom }: Outcome): [command: string, purpose: string][] {
  const place = (stateDir ? ` --state-dir ${quoted(stateDir)}` : '') + (config ? ` --config ${quoted(config)}` : '');
  const openclawDir = importedFrom === undefined && findOpenClaw();
  const importing = openclawDir
    ? [[`import openclaw ${quoted(openclawDir)}`, 'bring over OpenClaw’s sessions and jobs'] as const]
    : [];
  return [...importing, ...NEXT_STEPS].map(([command, purpose]) => [`threadkeep ${command}${place}`, purpose]);
}

/** Whether the user has agreed to replace the config in force. A new `threadkeep.json` would hide an `openclaw.json`. */
async function requireConsent(existing: string, { force }: InitFlags, questions: Questions | undefined): Promise<void> {
  if (force || (await questions?.confirm(`${existing} exists. Set up a new config in its place?`, false))) return;
  throw usageError(
    `${existing} exists, and is unchanged. Set agents.defaults.model in it to change the model, or pass --force to set up a new config in its place.`,
  );
}

/** Returns where the replaced file is kept, if there was one. */
async function save(path: string, text: string, isReplacing: boolean): Promise<string | undefined> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  if (!isReplacing) {
    await writeFile(path, text, { mode: OWNER_ONLY, flag: 'wx' });
    return undefined;
  }
  const backupPath = `${path}.${new Date().toISOString().replace(/[:.]/g, '-')}.bak`;
  await copyFile(path, backupPath, constants.COPYFILE_EXCL);
  await chmod(backupPath, OWNER_ONLY);
  await writeFileAtomic(await realpath(path), text, { mode: OWNER_ONLY });
  return backupPath;
}

/** A model's error names keys of a config, and there is none yet. */
function fixFor({ cause }: ThreadkeepError, { keyVariable }: Choice): string {
  if (!isModelError(cause, 'auth'))
    return 'Run "threadkeep init" again once that is corrected, or with another --model or --base-url.';
  if (keyVariable) return `Correct ${keyVariable}, and run "threadkeep init" again.`;
  return 'Run "threadkeep init" again with the key in the environment; --api-key-env names its variable.';
}

/** The OpenClaw directory to import. One that is only found is offered if nothing else is asked for. */
async function folderToImport(
  flags: InitFlags,
  existing: string | undefined,
  questions: Questions | undefined,
): Promise<string | undefined> {
  const isOtherwiseSet = (existing ?? flags.config ?? flags.model ?? flags.baseUrl) !== undefined;
  if (flags.import && isOtherwiseSet)
    throw usageError(
      '--import brings a config of its own, so it goes with no existing one, --config, --model or --base-url. Use "threadkeep import openclaw DIR".',
    );
  const folder = typeof flags.import === 'string' ? flags.import : findOpenClaw();
  if (flags.import && folder === undefined) throw usageError('Found no OpenClaw directory. Name it: --import DIR.');
  if (folder === undefined || flags.import === false || isOtherwiseSet) return undefined;
  if (flags.import ?? flags.yes) return folder;
  if (!questions) throw usageError(`Found OpenClaw in ${folder}. Pass --import to bring it over, or --no-import.`);
  const question = `Found OpenClaw in ${folder}. Copy its config, sessions and jobs? Nothing there is changed.`;
  return (await questions.confirm(question, true)) ? folder : undefined;
}

/** Undefined if the import brought no config. One that fails stays, since it holds the rest of the user's settings. */
async function proveImported(stateDir: string, configPath: string): Promise<Proof | undefined> {
  if (!existsSync(configPath)) return undefined;
  return prove({ stateDir }).catch((error: unknown) => {
    if (!isFailure(error)) throw error;
    throw new ThreadkeepError(
      error.code,
      `${error.message} The import is done, and its config is ${configPath}. "threadkeep doctor" tries it again.`,
    );
  });
}

async function setUp(flags: InitFlags, interrupt: AbortSignal): Promise<Outcome> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY && !flags.yes && !flags.json;
  const questions = canAsk ? new Questions(interrupt) : undefined;
  const stateDir = findStateDir(flags.stateDir);
  const configPath = flags.config === undefined ? join(stateDir, 'threadkeep.json') : resolve(expandHome(flags.config));
  const existing = [configPath, ...(flags.config === undefined ? [join(stateDir, 'openclaw.json')] : [])].find(
    existsSync,
  );

  const importedFrom = await folderToImport(flags, existing, questions);
  if (importedFrom !== undefined) {
    await bringOver(importedFrom, stateDir);
    const proof = await proveImported(stateDir, configPath);
    if (proof) return { configPath, ...proof, importedFrom };
  }

  if (existing) await requireConsent(existing, flags, questions);
  const choice = await chooseModel(flags, questions, interrupt);
  const text = configText(choice);
  const proof = await proveText(text).catch((error: unknown) => {
    if (!isFailure(error)) throw error;
    throw new ThreadkeepError(error.code, `${error.message} No config was written. ${fixFor(error, choice)}`);
  });
  interrupt.throwIfAborted();
  return { configPath, backupPath: await save(configPath, text, existing === configPath), ...proof, importedFrom };
}

export async function init(flags: InitFlags): Promise<void> {
  if (flags.url !== undefined)
    throw usageError('init sets up this machine, so --url does not apply. A model server’s address is --base-url.');
  const outcome = await withInterrupt(
    () => {},
    (interrupt) => setUp(flags, interrupt),
  );
  const steps = nextSteps(flags, outcome);
  const width = Math.max(...steps.map(([command]) => command.length));
  report(
    { ...outcome, next: steps.map(([command]) => command) },
    flags.json,
    ({ model, reply, configPath, backupPath }) =>
      [
        `${model} answered: ${reply}`,
        `The config is ${configPath}.${backupPath ? ` The earlier one is kept as ${backupPath}.` : ''}`,
        '',
        'Next:',
        ...steps.map(([command, purpose]) => `  ${command.padEnd(width)}  # ${purpose}`),
      ].join('\n'),
  );
}

/** OpenClaw's state directory, if it is where OpenClaw would look for it. */
function findOpenClaw(): string | undefined {
  const folder = resolve(expandHome(process.env.OPENCLAW_STATE_DIR || '~/.openclaw'));
  return ['openclaw.json', 'agents'].some((name) => existsSync(join(folder, name))) ? folder : undefined;
}

/** Does what `threadkeep import openclaw` does. Its report goes to standard error, since the result is init's. */
async function bringOver(folder: string, stateDir: string): Promise<void> {
  const { importOpenClaw } = await import('@threadkeep/import');
  const result = await importOpenClaw(folder, { stateDir }).catch((error: unknown) => {
    if (!isThreadkeepError(error, 'INTERRUPTED')) throw error;
    throw new ThreadkeepError(error.code, 'Interrupted. "threadkeep import openclaw DIR" completes the import.');
  });
  printError(describeImport(result));
  requireComplete(result);
}
