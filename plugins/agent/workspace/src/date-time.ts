import { definePlugin, type Plugin, timeZone } from '@threadkeep/sdk';
import { BUNDLED, localTime } from '@threadkeep/util';

const EXPLANATION = 'The date and time in brackets before a message is when it was sent. Do not write one.';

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
      turn.localTime = localTime(turn.startedAt, api.config['agents.defaults.userTimezone']).text;
    });
    api.on('prepareContext', (request, { route }) =>
      route.verbatim ? request : { ...request, system: [EXPLANATION, request.system].filter(Boolean).join('\n\n') },
    );
  },
});
