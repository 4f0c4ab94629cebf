import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';

const options = z.object({
  url: z
    .string()
    .refine(
      (url) => /^postgres(ql)?:\/\//.test(url) && URL.canParse(url),
      'Give a URL such as postgres://user:password@host/database, with #, / and ? in the password percent-encoded',
    )
    .describe('The connection URL.'),
  schema: z
    .string()
    .regex(/^[a-z_][a-z\d_]{0,50}$/, 'Use lower-case letters, digits and underscores')
    .default('threadkeep')
    .describe('The schema that holds the tables.'),
  poolSize: z
    .int()
    .positive()
    .default(4)
    .describe('The most connections for sessions. A process opens one more to renew its leases.'),
  leaseSeconds: z
    .number()
    .min(0.5)
    .default(15)
    .describe('How long a gateway may be silent before others take over its sessions.'),
});

export type Options = z.output<typeof options>;

/** Keeps sessions in PostgreSQL, where several gateways can share them. */
export const storagePostgres: Plugin = definePlugin({
  name: 'storage-postgres',
  ...BUNDLED,
  provides: ['storage', 'upkeep', 'records', 'queue'],
  config: { 'session.writeLock': z.object({ acquireTimeoutMs: z.int().positive().default(60_000) }) },
  options,
  setup: async (api) =>
    (await import('./open.js')).open(api, api.options, api.config['session.writeLock'].acquireTimeoutMs),
});
