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
  'threadkeep.announced': 'What a background task sent',
  'threadkeep.delivered': 'Reply delivered after all',
  'threadkeep.instructions': 'Instructions',
  'threadkeep.notes': 'Recent notes',
  'threadkeep.notice': 'System notice',
  'threadkeep.outside': 'System notice',
  'threadkeep.overheard': 'Overheard in the group',
  'threadkeep.quoted': 'Quoted, forwarded or attached',
  'threadkeep.reminder': 'Reminder',
  'threadkeep.repeat': 'Request shown again',
  'threadkeep.unsent': 'Reply not delivered',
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
export const eventName = (label = 'Event'): string => lookUp(EVENTS, label) ?? roleName(label);

export const compactionReason = (reason = ''): string => lookUp(REASONS, reason) ?? reason;
