import { type Host, ThreadkeepError } from '@threadkeep/sdk';

/** The ids of the compaction providers that the default plugins register. */
export const BUNDLED_PROVIDERS: readonly string[] = ['default', 'safeguard', 'extractive', 'masking', 'observations'];

/** A provider named on the command line must exist: falling back would show another's work under its name. */
export function requireProvider(host: Host, id: string | undefined): void {
  const ids = [...host.registered('compactionProviders').keys()];
  if (id === undefined || ids.includes(id)) return;
  throw new ThreadkeepError(
    'UNKNOWN_PROVIDER',
    `There is no compaction provider "${id}". Choose from ${ids.join(', ')}, or add its plugin to plugins.load.paths.`,
  );
}
