import { type Restrictions, z } from '@threadkeep/sdk';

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

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^hooks\.(allowedAgentIds|allowedSessionKeyPrefixes|allowRequestSessionKey)$/,
      harmless: [true, ['*']],
      isMoot: (at) => at('hooks', 'enabled') === false,
      fix: 'remove it if hooks.token may reach any agent’s "hook:" sessions, or set hooks.enabled to false',
    },
    {
      path: /^gateway\.tls$/,
      harmless: [false],
      isMoot: (at) => at('gateway', 'tls', 'enabled') === false,
      fix: 'the gateway serves plain HTTP, so remove it, keep gateway.bind on loopback, and put a proxy with TLS in front',
    },
    {
      path: /^gateway\.auth\.mode$/,
      harmless: ['token', 'none'],
      fix: 'the gateway always asks for a token, so set it to "token"',
    },
    {
      path: /^gateway\.auth\.(password|trustedProxy)$/,
      isMoot: (at) => at('gateway', 'auth', 'mode') === 'token',
      fix: 'the gateway always asks for a token, so remove it, and set gateway.auth.token',
    },
    {
      path: /^gateway\.(roles|auth\.identityScopes)$/,
      fix: 'remove it if everyone who holds the gateway’s token may do everything',
    },
    {
      path: /^gateway\.(auth\.rateLimit|http\.securityHeaders\.[^.]+)$/,
      harmless: [false],
      fix: 'remove it, and have a proxy in front of the gateway do this',
    },
    {
      path: /^gateway\.http\.endpoints\.chatCompletions\.[^.]+$/,
      harmless: [true],
      isMoot: (at, path) =>
        at('gateway', 'endpoint', 'enabled') === false || at(...path.slice(0, -1), 'enabled') === false,
      fix: 'remove it, or turn OpenAI’s chat API off with gateway.endpoint.enabled: false',
    },
    {
      path: /^gateway\.reload\.mode$/,
      harmless: ['hot', 'hybrid', 'restart'],
      fix: 'remove it if the gateway may apply the config file whenever that is saved',
    },
  ],
  guardedSections: {
    gateway:
      'remote tailscale trustedProxies allowRealIpFallback publicOrigin reload http tools nodes push portals terminal ' +
      'cliAgents webchat handshakeTimeoutMs channelHealthCheckMinutes channelStaleEventThresholdMinutes ' +
      'channelMaxRestartsPerHour',
    'gateway.auth': 'allowTailscale',
    'gateway.endpoint': '',
    'gateway.controlUi':
      'basePath root embedSandbox allowExternalEmbedUrls chatMessageMaxWidth allowInsecureAuth experimental environment ' +
      'dangerouslyAllowHostHeaderOriginFallback dangerouslyDisableDeviceAuth communityInvite github sessionObserver ' +
      'automaticallyFetchFavicons',
    hooks: 'path defaultSessionKey presets transformsDir mappings gmail internal',
  },
};
