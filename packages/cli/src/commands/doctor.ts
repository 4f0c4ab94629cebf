import { existsSync } from 'node:fs';
import { type Config, mountsOf, parseSettings } from '@threadkeep/kernel';
import {
  checkRestrictions,
  type GlobalFlags,
  ignoredKeys,
  lackingCompactionProvider,
  loadMount,
  loadSetup,
  removeSettings,
  report,
  type Tolerate,
} from '@threadkeep/library/internal';
import { type Finding, type PluginInfo, ThreadkeepError } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import type { Command } from 'commander';
import { type Client, configInForce, withClient, withReader } from '../client/client.js';
import { isFailure } from './flags.js';

const RETIRED = [
  ['session', 'maintenance', 'rotateBytes'],
  ['session', 'parentForkMaxTokens'],
];

/** A running gateway keeps its last good config, so the file is checked here. */
async function checkFile(
  flags: GlobalFlags,
  fix: boolean,
  tolerate?: Tolerate,
): Promise<{ findings: Finding[]; config: Config }> {
  const { path: file, asWritten } = await configInForce(flags);
  const { plugins, config } = await loadSetup(
    { ...flags, config: existsSync(file) ? file : undefined },
    () => {},
    tolerate,
  );
  if (!tolerate) {
    for (const plugin of plugins) parseSettings(plugin, config);
    checkRestrictions(plugins, config);
  }
  const found = RETIRED.filter((path) => valueAt(config, path) !== undefined);
  if (fix && found.length > 0) await removeSettings(file, found);
  const retired = found.map(
    (path): Finding => ({
      level: 'warning',
      fixed: fix,
      message: `${path.join('.')} in ${file} has no effect.${fix ? '' : ' "threadkeep doctor --fix" removes it.'}`,
    }),
  );
  const ignored = ignoredKeys(config, [loadMount, ...plugins.flatMap(mountsOf)])
    .filter(([key]) => !found.some((path) => path.join('.') === key))
    .map(
      (keys): Finding => ({
        level: 'warning',
        message: `${asWritten(keys.join(', '))} in ${file} ${keys.length > 1 ? 'are' : 'is'} ignored.`,
      }),
    );
  return { findings: [...retired, ...ignored], config };
}

/** The log would say again what the findings say. */
const QUIET = { log: { level: 'silent' } } as const;

/** Adds to `findings` as it goes, so that a repair is reported although a later step fails. */
async function examine(flags: GlobalFlags, fix: boolean, findings: Finding[]): Promise<void> {
  const file = flags.url === undefined ? await checkFile(flags, fix) : undefined;
  findings.push(...(file?.findings ?? []));
  await withClient(flags, QUIET, async (client) => {
    findings.push(...(await client.call<{ findings: Finding[] }>('doctor', { fix })).findings);
    const { plugins } = await client.call<{ plugins: PluginInfo[] }>('plugins.list');
    for (const message of lackingCompactionProvider(file?.config ?? {}, plugins))
      findings.push({ level: 'warning', message });
  });
}

/**
 * What can still be checked under a config that does not start: all that stops it, and the stores. No model is called
 * and nothing is repaired, since a plugin that is left out may be a guard. Undefined if reading cannot go on either.
 */
async function examineWithoutTurns(flags: GlobalFlags): Promise<Finding[] | undefined> {
  const problems = new Set<string>();
  const tolerate: Tolerate = (problem) => void problems.add(problem);
  try {
    const file = await checkFile(flags, false, tolerate);
    const call = (client: Client): Promise<{ findings: Finding[] }> => client.call('doctor', { callModels: false });
    const { findings } = await withReader(flags, call, { ...QUIET, tolerate });
    if (problems.size === 0) return undefined;
    return [...[...problems].map((message): Finding => ({ level: 'error', message })), ...file.findings, ...findings];
  } catch (error) {
    if (!isFailure(error)) throw error;
    return undefined;
  }
}

async function doctor({ fix = false, ...flags }: GlobalFlags & { fix?: boolean }): Promise<void> {
  let findings: Finding[] = [];
  try {
    await examine(flags, fix, findings);
  } catch (error) {
    if (!isFailure(error)) throw error;
    const failure: Finding = { level: 'error', message: error.message };
    const rest = flags.url === undefined ? await examineWithoutTurns(flags) : undefined;
    findings = rest ? [...findings.filter(({ fixed }) => fixed), ...rest] : [...findings, failure];
  }
  const ok = findings.every(({ level, fixed }) => fixed || level !== 'error');
  report(
    { ok, findings },
    flags.json,
    () =>
      findings.map(({ level, fixed, message }) => `${fixed ? 'fixed' : level}: ${message}`).join('\n') ||
      'No problems found.',
  );
  if (!ok) throw new ThreadkeepError('UNHEALTHY', 'Some problems need your attention.');
}

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .description('check the config, the models (with a test turn each), the stores and the rate of compaction')
    .option('--fix', 'remove retired settings, and rebuild a damaged store')
    .action((_flags, command: Command) => doctor(command.optsWithGlobals()));
}
