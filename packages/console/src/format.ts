// The words for numbers, times and the gateway’s ids.
import type { CUSTOM_MESSAGES } from '@threadkeep/sdk';

const numbers = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const count = (value: number): string => numbers.format(value);

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const short = (value: number): string => value.toLocaleString('en-US', { notation: 'compact' });

export const when = (time: number | undefined): string =>
  time && Number.isFinite(new Date(time).getTime()) ? dates.format(time) : '';

export const percent = (part: number, whole: number): string =>
  whole > 0 ? `${Math.round((100 * part) / whole)}%` : '–';

export function dollars(cost: number): string {
  if (cost > 0 && cost < 0.0001) return 'under $0.0001';
  return `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

/** The default agent's keys are told apart by what follows its name. */
export const shortKey = (key: string): string => key.replace(/^agent:main:/, '');

export const oneLine = (text: string, chars: number): string => text.slice(0, chars).replace(/\s+/g, ' ').trim();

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
