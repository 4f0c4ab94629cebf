import {
  couldBeSilent,
  isIdleAnswer,
  isSilent,
  withoutClosingToken,
  withoutControlTags,
  withoutPossibleTags,
  withoutPossibleToken,
} from '@threadkeep/conventions';
import {
  type Command,
  definePlugin,
  type Delivery,
  parseKey,
  type Plugin,
  type Turn,
  type Withheld,
  z,
} from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';

const action = z.enum(['allow', 'deny']);
const lowercase = z.string().trim().toLowerCase().optional();

const sendPolicySchema = z.object({
  default: action.default('allow').describe('What applies when no rule matches.'),
  rules: z
    .array(
      z.object({
        action,
        match: z
          .object({
            channel: lowercase,
            chatType: lowercase,
            keyPrefix: lowercase.describe('The start of the key, with or without `agent:<id>:`.'),
            rawKeyPrefix: lowercase.describe('The start of the full key.'),
          })
          .prefault({}),
      }),
    )
    .default([])
    .describe('A matching `deny` beats a matching `allow`. All of a rule’s conditions must hold.'),
});

type SendPolicy = z.output<typeof sendPolicySchema>;

const SYNONYMS: Record<string, string> = { dm: 'direct', room: 'channel' };

function matches(rule: SendPolicy['rules'][number], turn: Turn): boolean {
  const { channel, chatType, keyPrefix, rawKeyPrefix } = rule.match;
  const { route, message, session } = turn;
  const key = route.key.toLowerCase();
  const { channel: keyChannel, rest } = parseKey(key);
  return (
    (!channel ||
      channel === ((message.replyTo ?? message.from)?.channel ?? keyChannel ?? session.row?.channel)?.toLowerCase()) &&
    (!chatType || (SYNONYMS[chatType] ?? chatType) === (SYNONYMS[route.chatType] ?? route.chatType)) &&
    (!keyPrefix || key.startsWith(keyPrefix) || rest.startsWith(keyPrefix)) &&
    (!rawKeyPrefix || key.startsWith(rawKeyPrefix))
  );
}

function maySend(policy: SendPolicy, turn: Turn): boolean {
  const matching = policy.rules.filter((rule) => matches(rule, turn)).map((rule) => rule.action);
  const byRules = matching.includes('deny') ? 'deny' : matching[0];
  return (turn.session.row?.sendPolicy ?? byRules ?? policy.default) !== 'deny';
}

const OVERRIDES = new Map<string, 'allow' | 'deny' | null>([
  ['on', 'allow'],
  ['off', 'deny'],
  ['inherit', null],
]);

const sendCommand: Command = {
  name: 'send',
  usage: 'on|off|inherit',
  description: 'Allow or stop replies in this session (owner only)',
  idempotent: true,
  async run(args, { route, session }) {
    if (!route.owner) return 'Only the owner can change the send policy.';
    const sendPolicy = OVERRIDES.get(args.toLowerCase());
    if (sendPolicy === undefined)
      return `Send policy: ${session.row?.sendPolicy ?? 'inherit'}. Use /send on, off or inherit.`;
    await session.commit({ patch: { sendPolicy } });
    return `Send policy set to ${args.toLowerCase()}.`;
  },
};

/** Told that it may stay silent when a message needs no answer, a small model stays silent for nearly all. */
const PREAMBLE =
  'You are a helpful assistant in a chat. Always answer the user in your own words. (The marker NO_REPLY, as a whole reply, is not delivered. It is for automatic events that need no attention, and for group talk between other people.)';
const SILENT: Withheld = { withheld: 'NO_REPLY' };

function filterTags(delivery: Delivery): Delivery | Withheld {
  if (delivery.kind === 'draft') return { ...delivery, text: withoutPossibleTags(delivery.text) };
  if (delivery.kind !== 'reply') return delivery;
  const { text, quotesMessage } = withoutControlTags(delivery.text);
  return text.trim()
    ? { ...delivery, text, ...(quotesMessage && { quotesMessage }) }
    : { withheld: 'only control tags' };
}

/** A turn that no person started can take everything back with its last line, so only its result is sent. */
function filterBackground(delivery: Delivery): Delivery | Withheld {
  const { kind, text, isInterim } = delivery;
  if (kind === 'draft' || (kind === 'reply' && isIdleAnswer(text))) return SILENT;
  return isInterim || kind === 'notice' ? { withheld: 'not the result of a background turn' } : delivery;
}

function filterSilence(delivery: Delivery, { message }: Turn): Delivery | Withheld {
  const { kind, text } = delivery;
  if (message.system) return filterBackground(delivery);
  if (kind === 'draft') return couldBeSilent(text) ? SILENT : { ...delivery, text: withoutPossibleToken(text) };
  if (kind !== 'reply') return delivery;
  return isSilent(text) ? SILENT : { ...delivery, text: withoutClosingToken(text) };
}

/** Decides what may be sent: no silent reply or control tag, nothing against the send policy, no internals to strangers. */
export const delivery: Plugin = definePlugin({
  name: 'delivery',
  ...BUNDLED,
  config: { 'session.sendPolicy': sendPolicySchema },
  restrictions: {
    enforced: [{ path: /^session\.sendPolicy$/, fix: 'add the "delivery" plugin, or do not turn it off' }],
  },
  setup(api) {
    api.registerCommand(sendCommand);
    api.on('prepareContext', (request, { route }) =>
      route.verbatim ? request : { ...request, system: [PREAMBLE, request.system].filter(Boolean).join('\n\n') },
    );
    api.on('afterTurn', async (turn, { messages }) => {
      const last = messages.at(-1);
      if (last?.role !== 'assistant' || last.stopReason !== 'length' || turn.message.system) return;
      if (!textOf(last) || isSilent(textOf(last))) return;
      await turn.notify('The answer was cut off at the model’s length limit. Ask it to go on.');
    });
    api.on('filterDelivery', filterTags, { order: 'pre' });
    api.on('filterDelivery', filterSilence, { order: 'pre' });
    api.on('filterDelivery', (outgoing, turn) => {
      const { owner, chatType } = turn.route;
      // The owner must see that /send worked.
      if (owner && outgoing.kind === 'command' && !turn.message.system) return undefined;
      if (!maySend(api.config['session.sendPolicy'], turn)) return { withheld: 'send policy' };
      // A provider's error can hold addresses, paths and account details.
      const isPrivate = owner && !turn.message.replyTo && (chatType === 'direct' || !turn.message.from);
      if (outgoing.kind !== 'error' || isPrivate) return undefined;
      api.log.warn({ sessionKey: outgoing.sessionKey }, outgoing.text);
      const failure = turn.message.system
        ? 'A background task failed.'
        : 'Your message is saved, but the agent could not answer it.';
      return { ...outgoing, text: `${failure} The operator’s log has the reason.` };
    });
  },
});
