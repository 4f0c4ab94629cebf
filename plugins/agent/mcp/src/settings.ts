import { type RestrictingKeys, type Restrictions, z } from '@threadkeep/sdk';
import { LONGEST_TIMER_MS } from '@threadkeep/util';

const values = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({});
const milliseconds = z.number().positive().max(LONGEST_TIMER_MS);
const patterns = z.array(z.string().trim());
const agentIds = z.array(z.string().trim().min(1));

const server = z.object({
  enabled: z.boolean().default(true),
  disabled: z.boolean().optional().describe('The opposite of `enabled`.'),
  command: z.string().optional().describe('A program that speaks MCP on its standard input and output.'),
  args: z.array(z.string()).default([]),
  env: values.describe('Added to the few variables that the program inherits.'),
  cwd: z.string().optional(),
  workingDirectory: z.string().optional().describe('An older name of `cwd`.'),
  url: z.url({ protocol: /^https?$/ }).optional(),
  headers: values,
  transport: z
    .enum(['stdio', 'streamable-http', 'sse'])
    .optional()
    .describe('Without it, a `url` is tried as streamable HTTP and then as SSE.'),
  auth: z.string().optional().describe('OAuth is not supported, and a server that has this is not started.'),
  oauth: z.object({}).optional().describe('Not supported.'),
  connectionTimeoutMs: milliseconds.default(30_000).describe('For starting and listing the tools.'),
  requestTimeoutMs: milliseconds.default(60_000).describe('For one call.'),
  toolFilter: z
    .strictObject({
      include: patterns.optional().describe('Only these tools, by the server’s own names; `*` matches anything.'),
      exclude: patterns.optional().describe('Never these.'),
    })
    .default({}),
  offerTo: z
    .enum(['owner', 'everyone'])
    .default('owner')
    .describe('`owner`: only the owner’s turns, in sessions that nobody else reads.'),
  agents: agentIds.optional().describe('Only these agents.'),
  codex: z.object({ agents: agentIds.optional().describe('The same as `agents`.') }).optional(),
});

export const config = {
  'mcp.servers': z.record(z.string(), server).default({}),
  'agents.list': z.array(z.object({ id: z.string() })).default([]),
};

export const options = z.object({
  startWaitMs: z
    .number()
    .min(0)
    .max(LONGEST_TIMER_MS)
    .default(5000)
    .describe('For how long after a server’s first start turns wait for its tools.'),
});

export type ServerSettings = z.output<typeof server>;

export const isEnabled = ({ enabled, disabled }: ServerSettings): boolean => enabled && !disabled;

/** Why no attempt to connect can succeed. Such an entry fails alone, since an imported config may well have one. */
export function defectOf({ auth, command, url, transport }: ServerSettings): string | undefined {
  if (auth) return 'signing in with OAuth is not supported; remove auth, and put a token in headers';
  if (transport === 'stdio') return command ? undefined : 'it needs a command';
  if (transport) return url ? undefined : 'it needs a url';
  return command || url ? undefined : 'it needs a command or a url';
}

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
