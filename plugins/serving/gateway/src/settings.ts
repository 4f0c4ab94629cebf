import { z } from '@threadkeep/sdk';

export const config = {
  gateway: z.object({
    port: z.int().min(0).max(65_535).default(18_789).describe('0 picks a free one.'),
    bind: z
      .enum(['loopback', 'lan', 'custom', 'auto', 'tailnet'])
      .default('loopback')
      .describe('`lan` listens on every interface, without TLS. `auto` and `tailnet` mean loopback.'),
    customBindHost: z.string().optional().describe('The address for `custom`.'),
    auth: z.object({ token: z.string().min(1).optional().describe('Generated on first start if unset.') }).prefault({}),
    controlUi: z
      .object({
        enabled: z.boolean().default(true).describe('Whether the console is served.'),
        allowedOrigins: z.array(z.string()).default([]).describe('Other web origins that may connect.'),
      })
      .prefault({}),
  }),
  hooks: z.object({
    enabled: z.boolean().default(true).describe('Whether `/hooks/agent` and `/hooks/wake` exist.'),
    token: z.string().min(1).optional().describe('A token that opens only those two.'),
    maxBodyBytes: z.int().positive().default(1_048_576).describe('A larger body gets status 413.'),
  }),
};

export const options = z.object({
  configPath: z.string().optional().describe('Set by the command, to tell other commands which file it follows.'),
  consoleDir: z
    .string()
    .optional()
    .describe('The console’s files. The command sets it; a program passes the exported `consoleDir`.'),
});

export type Settings = { [Path in keyof typeof config]: z.output<(typeof config)[Path]> };

/** The versions of OpenClaw's protocol that the gateway speaks, oldest first. */
export const PROTOCOLS = [3, 4] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** As OpenClaw's clients expect them. */
export const POLICY = { maxPayload: 26_214_400, maxBufferedBytes: 52_428_800, tickIntervalMs: 30_000 };

export function hostOf({ bind, customBindHost }: Settings['gateway']): string {
  return (bind === 'custom' ? customBindHost : bind === 'lan' && '0.0.0.0') || '127.0.0.1';
}
