import type { ResolveHook } from 'node:module';

/**
 * Gives plugins the host's own copy of `threadkeep/sdk` and its siblings, so that a plugin can be one
 * file with nothing installed beside it. `threadkeep-package:` finds a package from another folder.
 */
export const resolve: ResolveHook = (specifier, context, next) => {
  const entry = /^threadkeep\/(sdk|transcript|testkit)$/.exec(specifier)?.[1];
  if (entry) return next(new URL(`../exports/${entry}.js`, import.meta.url).href, context);
  if (!specifier.startsWith('threadkeep-package:')) return next(specifier, context);
  const { pathname, searchParams } = new URL(specifier);
  return next(pathname, { ...context, parentURL: searchParams.get('from') ?? undefined });
};
