import type { Command } from '@threadkeep/sdk';

interface Toggle {
  name: string;
  field: string;
  description: string;
  levels: string[];
  ownerOnly?: boolean;
}

const TOGGLES: Toggle[] = [
  {
    name: 'think',
    field: 'thinkingLevel',
    description: 'Set how hard the model thinks',
    levels: ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'],
  },
  { name: 'verbose', field: 'verboseLevel', description: 'Show housekeeping notices', levels: ['on', 'off', 'full'] },
  {
    name: 'reasoning',
    field: 'reasoningLevel',
    description: 'Set whether interfaces show the model’s reasoning',
    levels: ['on', 'off', 'stream'],
  },
  {
    name: 'elevated',
    field: 'elevatedLevel',
    description: 'Set the elevation that tools may read (owner only)',
    levels: ['on', 'off', 'ask', 'full'],
    ownerOnly: true,
  },
];

/** Commands that each set one field of the session's row. */
export const toggles: Command[] = TOGGLES.map(({ name, field, description, levels, ownerOnly }) => ({
  name,
  usage: levels.join('|'),
  description,
  idempotent: true,
  restricted: true,
  async run(args, { route, session }) {
    if (ownerOnly && !route.owner) return `Only the owner can use /${name}.`;
    const level = args.toLowerCase();
    if (!levels.includes(level))
      return `/${name} is ${(session.row?.[field] as string | undefined) ?? 'off'}. Choose from: ${levels.join(', ')}.`;
    await session.commit({ patch: { [field]: level } });
    return `/${name} set to ${level}.`;
  },
}));
