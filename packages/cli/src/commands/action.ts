import { type GlobalFlags, report } from '@threadkeep/library/internal';
import type { Command } from 'commander';
import { callOnce } from '../client/client.js';

/** A command's flags, with those of its parents. */
export type AnyFlags = GlobalFlags & Record<string, unknown>;

/** Makes `command` call one method and print its result. */
export function calling<Result>(
  command: Command,
  method: string,
  params: (args: (string | undefined)[], flags: AnyFlags) => object,
  describe: (result: Result) => string,
): void {
  command.action(async () => {
    const flags = command.optsWithGlobals<AnyFlags>();
    report(
      await callOnce<Result>(flags, method, params(command.processedArgs as string[], flags)),
      flags.json,
      describe,
    );
  });
}
