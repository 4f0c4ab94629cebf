import { type Command, parseKey, type Turn, z } from '@threadkeep/sdk';

const action = z.enum(['allow', 'deny']);
const lowercase = z.string().trim().toLowerCase().optional();

export const sendPolicySchema = z.object({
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

function matches(
  { channel, chatType, keyPrefix, rawKeyPrefix }: SendPolicy['rules'][number]['match'],
  turn: Turn,
): boolean {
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

export function maySend(policy: SendPolicy, turn: Turn): boolean {
  const matching = policy.rules.filter((rule) => matches(rule.match, turn)).map((rule) => rule.action);
  const byRules = matching.includes('deny') ? 'deny' : matching[0];
  return (turn.session.row?.sendPolicy ?? byRules ?? policy.default) !== 'deny';
}

const OVERRIDES = new Map<string, 'allow' | 'deny' | null>([
  ['on', 'allow'],
  ['off', 'deny'],
  ['inherit', null],
]);

export const sendCommand: Command = {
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
