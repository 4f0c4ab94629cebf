import type { RestrictingKeys, Restrictions } from '@threadkeep/sdk';

const isServerOff: NonNullable<RestrictingKeys['isMoot']> = (at, [, , server = '']) =>
  at('mcp', 'servers', server, 'enabled') === false || at('mcp', 'servers', server, 'disabled') === true;

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^mcp\.servers\..+\.codex\.(defaultToolsApprovalMode|default_tools_approval_mode)$/,
      harmless: ['approve'],
      isMoot: isServerOff,
      fix: 'nobody is asked before a call, so remove it, and leave tools out with the server’s toolFilter',
    },
    {
      // Other programs' names for a filter, which come along when a server's entry is pasted.
      path: /^mcp\.servers\..+\.(tools|(allowed|enabled|include|blocked|disabled|exclude)(Tools|_tools))$/,
      harmless: [['*']],
      isMoot: (at, path) =>
        path.length !== 4 ||
        isServerOff(at, path) ||
        (/^(blocked|disabled|exclude)/.test(path[3] ?? '') && String(at(...path)) === ''),
      fix: 'move it to the server’s toolFilter.include or toolFilter.exclude',
    },
    {
      path: /^mcp\.servers\..+\.(clientCert|clientKey)$/,
      isMoot: isServerOff,
      fix: 'Threadkeep would connect without it, so remove it, or name a relay as the server’s url',
    },
  ],
  guardedSections: {
    'mcp.servers.*': 'type name description timeout autoApprove alwaysAllow supportsParallelToolCalls sslVerify',
    'mcp.servers.*.toolFilter': '',
  },
};
