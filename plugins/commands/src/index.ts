import { definePlugin, type InboundMessage, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { modelCommand } from './model.js';
import { statusCommand } from './status.js';
import { toggles } from './toggles.js';

/** The command's name and the text after it. A path such as `/etc/hosts` is not a command. */
function parse({ text, system }: InboundMessage): { name: string; args: string } | undefined {
  const match = system ? null : /^\s*\/([a-z][\w-]*)(?::|\s|$)/i.exec(text);
  return match?.[1] ? { name: match[1].toLowerCase(), args: text.slice(match[0].length).trim() } : undefined;
}

/** Runs the chat commands of all plugins, and adds the general ones. Unknown commands go to the model. */
export const commands: Plugin = definePlugin({
  name: 'commands',
  ...BUNDLED,
  setup(api) {
    api.on('routeSession', (route, message) =>
      parse(message)?.name === 'stop' ? { ...route, interrupt: true } : route,
    );
    api.on('beforeTurn', async (turn) => {
      const { name = '', args = '' } = parse(turn.message) ?? {};
      const result = await api.registered('commands').get(name)?.run(args, turn);
      if (typeof result !== 'object') return result === undefined ? undefined : { answer: result };
      turn.text = result.prompt;
      return undefined;
    });

    api.registerCommand(statusCommand(api));
    api.registerCommand(modelCommand(api));
    for (const toggle of toggles) api.registerCommand(toggle);
    api.registerCommand({
      name: 'stop',
      description: 'Cancel what the agent is doing',
      run: (_args, turn) => (turn.interrupted > 0 ? 'Stopped.' : 'Nothing is running.'),
    });
    api.registerCommand({
      name: 'help',
      description: 'List the commands',
      run: () =>
        [...api.registered('commands').values()]
          .map(({ name, usage, description }) => `/${name}${usage ? ` ${usage}` : ''}: ${description}`)
          .sort()
          .join('\n'),
    });
  },
});
