import type { CUSTOM_MESSAGES } from '@threadkeep/sdk';

const ROLES: Record<string, string> = {
  user: 'User',
  assistant: 'Agent',
  toolResult: 'Tool result',
  compactionSummary: 'Summary',
  branchSummary: 'Summary of another branch',
  bashExecution: 'Shell command',
  custom: 'Context',
};

const EVENTS: Record<string, string> = {
  failure: 'Failed',
  heartbeat: 'Heartbeat',
  cron: 'Scheduled job',
  hook: 'Webhook',
  exec: 'Command finished',
};

/** The compiler asks for a name here when the sdk declares a new type. */
const CUSTOM_NAMES: Record<keyof typeof CUSTOM_MESSAGES, string> = {
  announced: 'What a background task sent',
  delivered: 'Reply delivered after all',
  givenUp: 'Request given up',
  instructions: 'Instructions',
  notes: 'Recent notes',
  notice: 'System notice',
  outside: 'System notice',
  overheard: 'Overheard in the group',
  quoted: 'Quoted, forwarded or attached',
  reminder: 'Reminder',
  removed: 'Left out',
  repeat: 'Request shown again',
  unsent: 'Reply not delivered',
};

const REASONS: Record<string, string> = {
  threshold: 'in the background',
  overflow: 'to make room',
  manual: 'on request',
  bytes: 'for the file’s size',
  provider: 'at the provider’s wish',
};

const lookUp = (names: Record<string, string>, id: string): string | undefined =>
  Object.hasOwn(names, id) ? names[id] : undefined;

export const roleName = (role: string): string => lookUp(ROLES, role) ?? role;

/** Another plugin's event keeps the name that the plugin gave it. */
export const eventName = (label = 'Event'): string =>
  lookUp(EVENTS, label) ?? lookUp(CUSTOM_NAMES, /^threadkeep\.(.+)/.exec(label)?.[1] ?? '') ?? roleName(label);

export const compactionReason = (reason = ''): string => lookUp(REASONS, reason) ?? reason;
