import { definePlugin, type Plugin, timeZone, type Turn } from '@threadkeep/sdk';
import { BUNDLED, localTime } from '@threadkeep/util';

const EXPLANATION = 'The date and time in brackets before a message is when it was sent. Never write one yourself.';

/** The parts of a long message reach the model as one, so only the first is dated. */
function isLaterPart({ session, startedAt }: Turn): boolean {
  const last = session.branch.findLast((entry) => entry.type === 'message')?.message;
  return last?.role === 'user' && last.continued === true && startedAt - last.timestamp < 60_000;
}

/** Dates each message. A clock in the system prompt would change every request, and so defeat the provider's cache. */
export const dateTime: Plugin = definePlugin({
  name: 'date-time',
  ...BUNDLED,
  config: {
    'agents.defaults.userTimezone': timeZone
      .optional()
      .describe('The zone of the time that the model is told, of reminders and of notes; the host’s by default.'),
  },
  setup(api) {
    api.on('beforeTurn', (turn) => {
      if (!isLaterPart(turn))
        turn.localTime = localTime(turn.startedAt, api.config['agents.defaults.userTimezone']).text;
    });
    api.on('prepareContext', (request, { route }) =>
      route.verbatim ? request : { ...request, system: [request.system, EXPLANATION].filter(Boolean).join('\n\n') },
    );
  },
});
