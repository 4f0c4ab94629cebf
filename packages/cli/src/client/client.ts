import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findGateway } from '@threadkeep/gateway';
import { type Caller, callMethod, ThreadkeepError } from '@threadkeep/sdk';
import { type GlobalFlags, loadSetup, type Variation, withInterrupt, withKernel } from '../boot.js';
import { usageError } from '../commands/flags.js';
import { type ConfigFile, expandHome, findStateDir, readConfigFile } from '../config/file.js';
import type { Client } from './types.js';

/** The config file in force: the one that was named, else the running gateway's, else the state directory's. */
export async function configInForce({ stateDir: named, config }: GlobalFlags): Promise<ConfigFile> {
  const stateDir = findStateDir(named);
  const followed = (await findGateway(stateDir))?.configPath;
  return readConfigFile(stateDir, config ?? (followed && existsSync(followed) ? followed : undefined));
}

async function gatewayFor({
  url,
  token,
  stateDir,
  config,
}: GlobalFlags): Promise<{ url: string; token?: string } | undefined> {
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

/** Runs `work` through the gateway that `--url` names or that serves the state directory, or else in this process. */
export async function withClient<Result>(
  flags: GlobalFlags,
  variation: Variation,
  work: (client: Client, interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const gateway = await gatewayFor(flags);
  if (gateway && (flags.plugin ?? variation.provider)) {
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      'The running gateway keeps to its config, so --plugin and --provider would not apply. Put them in the config, or use another --state-dir.',
    );
  }
  if (gateway) {
    const { connect } = await import('./remote.js');
    const remote = await connect(gateway.url, gateway.token);
    return withInterrupt(remote.close, (interrupt) => work(remote, interrupt)).finally(remote.close);
  }
  return withLocalClient(flags, variation, work);
}

export async function withLocalClient<Result>(
  flags: GlobalFlags,
  variation: Variation,
  work: (client: Client, interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return withKernel(await loadSetup(flags), variation, (kernel, interrupt) => {
    const call = <Value>(
      method: string,
      params?: object,
      { signal = interrupt, emit = () => {} }: Partial<Caller> = {},
    ): Promise<Value> => callMethod(kernel.registered('methods'), method, params, { signal, emit }) as Promise<Value>;
    return work({ call, settle: () => kernel.idle() }, interrupt);
  });
}

/** Calls one method, wherever the sessions are. */
export function callOnce<Result>(flags: GlobalFlags, method: string, params?: object): Promise<Result> {
  return withClient(flags, {}, (client) => client.call<Result>(method, params));
}
