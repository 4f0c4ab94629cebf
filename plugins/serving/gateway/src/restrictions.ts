import type { Restrictions } from '@threadkeep/sdk';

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
