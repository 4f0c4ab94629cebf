import type { RestrictingKeys, Restrictions } from '@threadkeep/sdk';

const hasNoSlack: RestrictingKeys['isMoot'] = (at) =>
  !at('channels', 'slack') || at('channels', 'slack', 'enabled') === false;

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^channels\.slack\.(.+\.)?(requireMentionInBotThreads|ignoreOtherMentions)$/,
      harmless: [false],
      fix: 'remove it, and use requireMention and channels.slack.thread.requireExplicitMention',
    },
    {
      path: /^channels\.(slack|defaults)\.(.+\.)?implicitMentions\.(replyToBot|threadParticipation)$/,
      harmless: [true],
      isMoot: hasNoSlack,
      fix: 'remove it, and set channels.slack.thread.requireExplicitMention',
    },
    {
      path: /^channels\.(slack|defaults)\.(.+\.)?contextVisibility$/,
      harmless: ['all'],
      isMoot: hasNoSlack,
      fix: 'remove it if the model may read what a sender replies to or forwards, whoever wrote that',
    },
    {
      path: /^channels\.slack\.(accounts\.[^.]+\.)?proxy$/,
      fix: 'Threadkeep would connect without it, so remove it, or name a relay as the channel’s apiRoot',
    },
  ],
};
