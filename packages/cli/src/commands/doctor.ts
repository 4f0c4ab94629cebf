import { existsSync } from 'node:fs';
import { checkRestrictions, mountsOf, parseSettings } from '@threadkeep/kernel';
import { type Finding, isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup } from '../boot.js';
import { configInForce, withClient } from '../client/client.js';
import { valueAt } from '../config/file.js';
import { ignoredKeys } from '../config/ignored.js';
import { loadMount } from '../loader/load.js';
import { report } from '../terminal.js';

const RETIRED = [
  ['session', 'maintenance', 'rotateBytes'],
  ['session', 'parentForkMaxTokens'],
];

/** A running gateway keeps its last good config, so the file is checked here. */
async function checkFile(flags: GlobalFlags, fix: boolean): Promise<Finding[]> {
  const { path: file, asWritten } = await configInForce(flags);
  const { plugins, config } = await loadSetup({ ...flags, config: existsSync(file) ? file : undefined }, () => {});
  for (const plugin of plugins) parseSettings(plugin, config);
  checkRestrictions(plugins, config);
  const found = RETIRED.filter((path) => valueAt(config, path) !== undefined);
  if (fix && found.length > 0) await (await import('../config/edit.js')).removeSettings(file, found);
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
  return [...retired, ...ignored];
}

async function doctor({ fix = false, ...flags }: GlobalFlags & { fix?: boolean }): Promise<void> {
  const findings: Finding[] = [];
  try {
    if (flags.url === undefined) findings.push(...(await checkFile(flags, fix)));
    // The log would say again what the findings say.
    findings.push(
      ...(
        await withClient(flags, { log: { level: 'silent' } }, (client) =>
          client.call<{ findings: Finding[] }>('doctor', { fix }),
        )
      ).findings,
    );
  } catch (error) {
    if (!isThreadkeepError(error) || error.code === 'INTERRUPTED') throw error;
    findings.push({ level: 'error', message: error.message });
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
