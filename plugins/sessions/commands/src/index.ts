import { parseCommand } from '@threadkeep/conventions';
import { type Command, definePlugin, type InboundMessage, type Plugin, type Route, type Turn } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { modelCommand, statusCommand } from './model.js';

/** A command that sets one field of the session's row. */
function toggle(name: string, field: string, levels: string[], description: string): Command {
  const run: Command['run'] = async (args, { session }) => {
    const level = args.toLowerCase();
    if (!levels.includes(level))
      return `/${name} is ${(session.row?.[field] as string | undefined) ?? 'off'}. Choose from: ${levels.join(', ')}.`;
    await session.commit({ patch: { [field]: level } });
    return `/${name} set to ${level}.`;
  };
  return { name, usage: levels.join('|'), description, idempotent: true, restricted: true, run };
}

const forOwner = (command: Command): Command => ({
  ...command,
  description: `${command.description} (owner only)`,
  run: (args, turn) => (turn.route.owner ? command.run(args, turn) : `Only the owner can use /${command.name}.`),
});

const THINKING_LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'];
const toggles = [
  toggle('think', 'thinkingLevel', THINKING_LEVELS, 'Set how hard the model thinks'),
  toggle('verbose', 'verboseLevel', ['on', 'off', 'full'], 'Show housekeeping notices'),
  toggle('reasoning', 'reasoningLevel', ['on', 'off', 'stream'], 'Set whether interfaces show the model’s reasoning'),
  forOwner(toggle('elevated', 'elevatedLevel', ['on', 'off', 'ask', 'full'], 'Set the elevation that tools may read')),
];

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
    for (const command of toggles) api.registerCommand(command);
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
