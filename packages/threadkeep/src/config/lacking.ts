// What a config may name that Threadkeep lacks. Commands that only read go on without it.
import { type Config, parseSettings } from '@threadkeep/kernel';
import { models, type ModelSettings, uncallableModels } from '@threadkeep/models';
import type { PluginInfo } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';

/** Told of each problem that stops a turn, by a command that can go on in spite of it. */
export type Tolerate = (problem: string) => void;

/** The sections that describe outside services, of which OpenClaw knows more kinds and settings than we do. */
export const SERVICE_SECTIONS: readonly string[] = ['channels', 'gateway', 'hooks', 'mcp', 'models'];

export function lackingModels(config: Config, loaded: readonly PluginInfo[]): string[] {
  if (!loaded.some(({ name }) => name === models.name)) return [];
  const apis = loaded.flatMap(({ registers }) => registers.modelApis ?? []);
  return uncallableModels(parseSettings(models, config).config as ModelSettings, apis);
}

export function lackingCompactionProvider(config: Config, loaded: readonly PluginInfo[]): string[] {
  const chosen = valueAt(config, ['agents', 'defaults', 'compaction', 'provider']);
  const ids = loaded.flatMap(({ registers }) => registers.compactionProviders ?? []);
  if (typeof chosen !== 'string' || !chosen || ids.includes(chosen)) return [];
  return [
    `agents.defaults.compaction.provider names "${chosen}", which no plugin registers. Choose from ${ids.join(', ')}, or add its plugin to plugins.load.paths.`,
  ];
}
