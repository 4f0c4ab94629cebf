import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { InitializeHook, LoadHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';
import { type FileImport, RELOAD_PARAMETER, stampOf } from './plugin-files.js';

const TYPESCRIPT = /^file:.*\.m?ts(\?.*)?$/;

let reports: MessagePort | undefined;

export const initialize: InitializeHook<MessagePort> = (port) => void (reports = port);

/**
 * Gives plugins the host's own copy of `threadkeep/sdk` and its siblings, so that a plugin can be one
 * file with nothing installed beside it. `threadkeep-package:` finds a package from another folder.
 */
const findModule: ResolveHook = async (specifier, context, next) => {
  const entry = /^threadkeep\/(sdk|channel|transcript|testkit)$/.exec(specifier)?.[1];
  if (entry) return next(new URL(`../exports/${entry}.js`, import.meta.url).href, context);
  if (/^openclaw\/plugin-sdk(\/|$)/.test(specifier))
    return next(new URL('./openclaw-sdk.js', import.meta.url).href, context);
  if (specifier.startsWith('.') && TYPESCRIPT.test(context.parentURL ?? '')) {
    // TypeScript files name each other by what they would compile to.
    const name = [specifier, specifier.replace(/(\.js)?$/, '.ts'), `${specifier}.js`, `${specifier}/index.ts`].find(
      (each) => statSync(new URL(each, context.parentURL), { throwIfNoEntry: false })?.isFile(),
    );
    const resolved = await next(name ?? specifier, context);
    return resolved.url.endsWith('.json') ? { ...resolved, importAttributes: { type: 'json' } } : resolved;
  }
  if (!specifier.startsWith('threadkeep-package:')) return next(specifier, context);
  const { pathname, searchParams } = new URL(specifier);
  return next(pathname, { ...context, parentURL: searchParams.get('from') ?? undefined });
};

/** A plugin's own files are reported to the loader, and loaded again with the plugin. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await findModule(specifier, context, next);
  const { parentURL: parent } = context;
  if (!/^[.#]/.test(specifier) || !parent || !resolved.url.startsWith('file:')) return resolved;
  const url = new URL(resolved.url);
  const reload = new URL(parent).searchParams.get(RELOAD_PARAMETER);
  if (reload) url.searchParams.set(RELOAD_PARAMETER, reload);
  reports?.postMessage({ parent, url: url.href, stamp: stampOf(url.href) } satisfies FileImport);
  return { ...resolved, url: url.href };
};

/** Plugins for OpenClaw are often TypeScript, which Node 20 cannot run. */
export const load: LoadHook = async (url, context, next) => {
  if (!TYPESCRIPT.test(url)) return next(url, context);
  const { stripTypes } = await import('./strip-types.js');
  return { format: 'module', shortCircuit: true, source: stripTypes(await readFile(new URL(url), 'utf8'), url) };
};
