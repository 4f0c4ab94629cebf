import { fieldsOf } from '@threadkeep/util';
import type { Fields } from './fields.js';
import type { ImportReport } from './report.js';

const CHANNEL_PREFIX = /^(telegram|tg|slack|discord|user):/i;

/** As `channel:id`, everyone who may write to the agent directly. An open channel gives a `*`. */
function directSenders(config: Fields): string[] {
  const senders = Object.entries(fieldsOf(config.channels)).flatMap(([channel, section]) => {
    const accounts = [section, ...Object.values(fieldsOf(fieldsOf(section).accounts))].map(fieldsOf);
    const lists = accounts.map(({ dmPolicy, allowFrom, dm }) =>
      dmPolicy === 'open' ? '*' : (allowFrom ?? fieldsOf(dm).allowFrom ?? []),
    );
    const ids = fieldsOf(section).enabled === false ? [] : lists.flat().map(String);
    return ids.map((id) => `${channel}:${id.replace(CHANNEL_PREFIX, '')}`);
  });
  return [...new Set(senders)];
}

/**
 * The `commands.ownerAllowFrom` for a config that has none. OpenClaw shows every admitted sender the main session and
 * the owner's files, and we show them only to the owner, who would otherwise find an agent that has forgotten them.
 */
export function ownersFor(config: Fields, report: ImportReport): string[] | undefined {
  if (fieldsOf(config.commands).ownerAllowFrom !== undefined || config.channels === undefined) return undefined;
  const [only = '*', ...others] = directSenders(config);
  if (others.length === 0 && /^\w+:[\w+-]+$/.test(only)) {
    report.notes.push(
      `${only} is the only sender that the config admits, so commands.ownerAllowFrom makes them the owner.`,
    );
    return [only];
  }
  report.notes.push(
    'Add yourself to commands.ownerAllowFrom, as in ["telegram:111222333"]. Until then you are a stranger on the channels, without MEMORY.md, USER.md or, unless dmScope is "main", the main session.',
  );
  return undefined;
}
