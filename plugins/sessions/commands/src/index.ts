import { parseCommand } from '@threadkeep/conventions';
import { type Command, definePlugin, type InboundMessage, type Plugin, type Route, type Turn } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { modelCommand, statusCommand } from './model.js';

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
const toggles: Command[] = TOGGLES.map(({ name, field, description, levels, ownerOnly }) => ({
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

const parse = ({ text, system, literal }: InboundMessage): ReturnType<typeof parseCommand> =>
  system || literal ? undefined : parseCommand(text);

function isAllowed({ restricted }: Command, { commands: allowed = 'all' }: Route): boolean {
  return allowed === 'all' || (allowed === 'open' && !restricted);
}

/** A command may act outside the session, where no commit can record it. So its start is recorded, and it is never started twice. */
async function runOnce(command: Command, args: string, turn: Turn): Promise<Awaited<ReturnType<Command['run']>>> {
  if (command.idempotent || command.immediate || turn.message.id === undefined) return command.run(args, turn);
  if (turn.progress.commandStarted)
    return `/${command.name} was interrupted, and may or may not have taken effect. Check, and send it again if need be.`;
  await turn.session.commit({ progress: { commandStarted: true } });
  return command.run(args, turn);
}

/** Runs the chat commands of all plugins, and adds the general ones. Unknown commands go to the model. */
export const commands: Plugin = definePlugin({
  name: 'commands',
  ...BUNDLED,
  uses: ['compactor', 'models'],
  restrictions: {
    unsupported: [
      {
        path: /^commands\.text$/,
        harmless: [true],
        fix: 'remove it; plugins.deny: ["commands"] turns chat commands off',
      },
    ],
  },
  setup(api) {
    api.on('routeSession', (route, message) => {
      const name = parse(message)?.name ?? '';
      const command = api.registered('commands').get(name);
      if (!command?.immediate || !isAllowed(command, route)) return route;
      return { ...route, immediate: true, interrupt: name === 'stop' };
    });

    api.on('beforeTurn', async (turn) => {
      const { name = '', args = '' } = parse(turn.message) ?? {};
      const command = api.registered('commands').get(name);
      if (command && !isAllowed(command, turn.route))
        return { answer: `Only the owner or a listed sender can use /${name} here.` };
      // One that began before a crash is completed.
      const hasBegun = Object.keys(turn.progress).some((step) => step !== 'opened');
      if (command && turn.signal.aborted && !hasBegun) return { answer: '' };
      const result = command && (await runOnce(command, args, turn));
      if (result === undefined) return undefined;
      if (typeof result !== 'object') return { answer: result };
      turn.text = result.prompt;
      return undefined;
    });

    api.registerCommand(statusCommand(api));
    api.registerCommand(modelCommand(api));
    for (const toggle of toggles) api.registerCommand(toggle);
    api.registerCommand({
      name: 'stop',
      description: 'Cancel what the agent is doing',
      immediate: true,
      run: (_args, turn) => (turn.interrupted > 0 ? 'Stopped.' : 'Nothing is running.'),
    });
    api.registerCommand({
      name: 'help',
      description: 'List the commands',
      idempotent: true,
      run: () =>
        [...api.registered('commands').values()]
          .map(({ name, usage, description }) => `/${name}${usage ? ` ${usage}` : ''}: ${description}`)
          .sort()
          .join('\n'),
    });
  },
});
