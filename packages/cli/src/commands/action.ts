import { type GlobalFlags, report } from '@threadkeep/library/internal';
import type { Command } from 'commander';
import { callOnce, readOnce } from '../client/client.js';

/** A command's flags, with those of its parents. */
export type AnyFlags = GlobalFlags & Record<string, unknown>;

/** Makes `command` call one method and print its result. */
export function calling<Result>(
  command: Command,
  method: string,
  params: (args: (string | undefined)[], flags: AnyFlags) => object,
  describe: (result: Result) => string,
  call: typeof callOnce = callOnce,
): void {
  command.action(async () => {
    const flags = command.optsWithGlobals<AnyFlags>();
    report(await call<Result>(flags, method, params(command.processedArgs as string[], flags)), flags.json, describe);
  });
}

/** The same, for a `readOnly` method. */
export function reading<Result>(...[command, method, params, describe]: Parameters<typeof calling<Result>>): void {
  calling(command, method, params, describe, readOnce);
}
