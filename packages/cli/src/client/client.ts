import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findGateway } from '@threadkeep/gateway';
import { type Kernel, mountsOf, PluginError } from '@threadkeep/kernel';
import {
  checkRestrictions,
  closingAfter,
  type ConfigFile,
  expandHome,
  findStateDir,
  type GlobalFlags,
  lackingCompactionProvider,
  lackingModels,
  loadSetup,
  readConfigFile,
  routing,
  SERVICE_SECTIONS,
  sessionMethods,
  type Setup,
  startKernel,
  storageJsonl,
  type Tolerate,
  unsetUnder,
  type Variation,
  warn,
  withInterrupt,
  withKernel,
} from '@threadkeep/library/internal';
import { type Caller, callMethod, isThreadkeepError, messageOf, type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { usageError } from '../commands/flags.js';

/** Calls methods, on a running gateway or on a kernel of our own. */
export interface Client {
  /** The gateway's address, if there is one. */
  url?: string;
  /** `emit` keeps receiving events after the result, until another call gives its own. */
  call<Result>(method: string, params?: object, caller?: Partial<Caller>): Promise<Result>;
  /** Waits for housekeeping that would otherwise end with this process. */
  settle(): Promise<void>;
}

/** The config file in force: the one that was named, else the running gateway's, else the state directory's. */
export async function configInForce({ stateDir: named, config }: GlobalFlags): Promise<ConfigFile> {
  const stateDir = findStateDir(named);
  const followed = (await findGateway(stateDir))?.configPath;
  return readConfigFile(stateDir, config ?? (followed && existsSync(followed) ? followed : undefined));
}

async function gatewayFor(flags: GlobalFlags): Promise<{ url: string; token?: string } | undefined> {
  const { url, token, stateDir, config } = flags;
  if (url !== undefined) {
    if (!/^(ws|http)s?:\/\//.test(url) || !URL.canParse(url))
      throw usageError('--url takes an address such as ws://127.0.0.1:18789.');
    // The directory's own token is never sent to an address that was typed.
    return { url, token: token ?? process.env.THREADKEEP_GATEWAY_TOKEN };
  }
  const local = await findGateway(findStateDir(stateDir));
  if (local && config !== undefined && resolve(expandHome(config)) !== local.configPath) {
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      `A gateway serves this state directory with ${local.configPath ?? 'its own config'}, so --config would not apply. Leave it out, or stop the gateway.`,
    );
  }
  return local && { url: local.url, token: token ?? local.token };
}

export type Work<Result> = (client: Client, interrupt: AbortSignal) => Promise<Result>;

/** Runs `work` through the gateway that `--url` names or that serves the state directory. If there is none, runs `locally`. */
async function throughGateway<Result>(
  flags: GlobalFlags,
  variation: Variation,
  work: Work<Result>,
  locally: () => Promise<Result>,
): Promise<Result> {
  const gateway = await gatewayFor(flags);
  if (!gateway) return locally();
  if (flags.plugin ?? variation.provider) {
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      'The running gateway keeps to its config, so --plugin and --provider would not apply. Put them in the config, or use another --state-dir.',
    );
  }
  const { connect } = await import('./remote.js');
  const remote = await connect(gateway.url, gateway.token);
  return withInterrupt(remote.close, (interrupt) => work(remote, interrupt)).finally(remote.close);
}

function clientOf(kernel: Kernel, interrupt: AbortSignal): Client {
  const call = <Value>(
    method: string,
    params?: object,
    { signal = interrupt, emit = () => {} }: Partial<Caller> = {},
  ): Promise<Value> => callMethod(kernel.registered('methods'), method, params, { signal, emit }) as Promise<Value>;
  return { call, settle: () => kernel.idle() };
}

/** Runs `work` through the gateway, or else in this process. */
export function withClient<Result>(flags: GlobalFlags, variation: Variation, work: Work<Result>): Promise<Result> {
  return throughGateway(flags, variation, work, () => withLocalClient(flags, variation, work));
}

export async function withLocalClient<Result>(
  flags: GlobalFlags,
  variation: Variation,
  work: Work<Result>,
): Promise<Result> {
  return withKernel(await loadSetup(flags), variation, (kernel, interrupt) =>
    work(clientOf(kernel, interrupt), interrupt),
  );
}

/** Without these, nothing can be read, or not what the config names. */
function isNeeded(plugin: Plugin): boolean {
  const isStorage = plugin.provides?.some((slot) => storageJsonl.provides?.includes(slot)) ?? false;
  return isStorage || plugin === routing || plugin === sessionMethods;
}

/** A wrong value among Threadkeep's own settings is a mistake in the file, and nothing that we lack. */
function isMistake({ code }: PluginError, plugin: Plugin, { file }: Setup): boolean {
  if (code !== 'CONFIG_INVALID' || !plugin.bundled) return false;
  const mounts = mountsOf(plugin);
  const isService = mounts.some(({ path: [section = ''] }) => SERVICE_SECTIONS.includes(section));
  return !isService && unsetUnder(file, mounts).length === 0;
}

/** Starts a kernel that can change nothing, without the plugins that do not start. No other takes their place. */
async function startReadingKernel(setup: Setup, variation: Variation, tolerate: Tolerate): Promise<Kernel> {
  try {
    checkRestrictions(setup.plugins, setup.config);
  } catch (error) {
    tolerate(messageOf(error));
  }
  for (let { plugins } = setup; ; ) {
    try {
      return await startKernel({ ...setup, plugins }, { ...variation, readOnly: true });
    } catch (error) {
      const failure = [error, (error as Error).cause].find((each) => each instanceof PluginError);
      const index = plugins.findLastIndex(({ name }) => name === failure?.plugin);
      const plugin = plugins[index];
      if (!failure || !plugin || isNeeded(plugin) || isMistake(failure, plugin, setup)) throw error;
      // A bundled plugin is incompatible only because one that it requires was left out, which has been said.
      if (!plugin.bundled || failure.code !== 'PLUGIN_INCOMPATIBLE') tolerate(messageOf(error));
      plugins = plugins.toSpliced(index, 1);
    }
  }
}

/** Like `withClient`, for work that only reads. It goes on when the config names something that we lack, and tells of that. */
export function withReader<Result>(
  flags: GlobalFlags,
  work: Work<Result>,
  { tolerate = warn, ...variation }: Variation & { tolerate?: Tolerate } = {},
): Promise<Result> {
  return throughGateway(flags, variation, work, async () => {
    const setup = await loadSetup(flags, warn, tolerate);
    return closingAfter(await startReadingKernel(setup, variation, tolerate), (kernel, interrupt) => {
      const loaded = kernel.plugins();
      for (const problem of lackingModels(setup.config, loaded)) tolerate(problem);
      for (const problem of lackingCompactionProvider(setup.config, loaded)) warn(problem);
      const isWhole = loaded.length === setup.plugins.length;
      return work(clientOf(kernel, interrupt), interrupt).catch((error: unknown) => {
        const isAbsent = isThreadkeepError(error, 'EMPTY_SLOT') || messageOf(error).startsWith('unknown method');
        if (isWhole || !isAbsent) throw error;
        throw new ThreadkeepError(
          'PLUGIN_FAILED',
          'This command needs a plugin that did not start. Correct what the warning names.',
        );
      });
    });
  });
}

/** Calls one method, wherever the sessions are. */
export function callOnce<Result>(flags: GlobalFlags, method: string, params?: object): Promise<Result> {
  return withClient(flags, {}, (client) => client.call<Result>(method, params));
}

/** Calls one `readOnly` method, which can do without the plugins that fail to start. */
export function readOnce<Result>(flags: GlobalFlags, method: string, params?: object): Promise<Result> {
  return withReader(flags, (client) => client.call<Result>(method, params));
}
