import { randomUUID } from 'node:crypto';
import { findSession, sessionAddress } from '@threadkeep/conventions';
import {
  type Command,
  definePlugin,
  type Host,
  type Plugin,
  type Tap,
  ThreadkeepError,
  type Turn,
  type TurnResult,
  z,
} from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import {
  callsIn,
  type HeldCall,
  heldCalls,
  heldResult,
  hold,
  isSameSender,
  release,
  ROW_FIELDS,
} from './held-calls.js';

const DECISIONS = ['approve', 'deny'] as const;
type Decision = (typeof DECISIONS)[number];

const options = z.object({
  answeredBy: z
    .enum(['sender', 'owner', 'method'])
    .default('sender')
    .describe(
      'Who may approve a held tool call in the chat: the `sender` whose message led to it and the owner, only the `owner`, or nobody, which leaves the `method`.',
    ),
});
type AnsweredBy = z.output<typeof options>['answeredBy'];

const NOT_WAITING = 'No such call is waiting for approval. It may have been answered, or have ended with a reset.';
/** The length that Mistral demands, and that every other API takes. */
const CALL_ID_CHARS = 9;

/** The id of the call by which each turn runs the one that was approved. */
const approvedCallIds = new WeakMap<Turn, string>();

const promptFor = (decision: Decision, { id, name }: HeldCall): string =>
  decision === 'approve' ? `Call ${id} (${name}) is approved.` : `Call ${id} (${name}) is denied. It will not run.`;

/** An approved call stays in the row until it starts, so that a crash or a stop before that does not lose it. */
function startWithApproved(turn: Turn): void {
  const held = heldCalls(turn.session).find(({ id }) => id === turn.progress.approvedId);
  if (!held) return;
  const id = randomUUID().replaceAll('-', '').slice(0, CALL_ID_CHARS);
  approvedCallIds.set(turn, id);
  turn.firstCall = { type: 'toolCall', id, name: held.name, arguments: held.arguments };
}

/** Records the decision, and gives what the model is told. */
async function decide(turn: Turn, decision: Decision, held: HeldCall): Promise<string> {
  const prompt = promptFor(decision, held);
  if (decision === 'deny') await release(turn.session, held.id, { denial: prompt });
  else await turn.session.commit({ progress: { approvedId: held.id } });
  startWithApproved(turn);
  return prompt;
}

/** The sender can always take their own request back. */
function mayDecide({ route, message }: Turn, decision: Decision, held: HeldCall, answeredBy: AnsweredBy): boolean {
  // Two messages without a `from` look alike, and only the owner may answer for the owner.
  const isSender = !held.request.owner && isSameSender(held.request.from, message.from);
  if (decision === 'deny' || answeredBy === 'sender') return route.owner || isSender;
  return answeredBy === 'owner' && route.owner;
}

function command(decision: Decision, answeredBy: AnsweredBy): Command {
  return {
    name: decision,
    usage: '[id]',
    description: `${decision === 'approve' ? 'Run' : 'Drop'} a tool call that waits for approval`,
    idempotent: true,
    async run(args, turn) {
      if (typeof turn.progress.denial === 'string') return { prompt: turn.progress.denial };
      const named = heldCalls(turn.session).filter(({ id }) => !args || id === args.toLowerCase());
      const [held, another] = named;
      if (!held) return NOT_WAITING;
      if (another)
        return ['Say which:', ...named.map(({ id, question }) => `/${decision} ${id}: ${question}`)].join('\n');
      if (!mayDecide(turn, decision, held, answeredBy)) return `You may not ${decision} this call.`;
      return { prompt: await decide(turn, decision, held) };
    },
  };
}

/** The method's decision is a message in the name of whoever asked, so the turn has their standing and their address. */
async function sendDecision(host: Host, sessionKey: string, decision: Decision, held: HeldCall): Promise<TurnResult> {
  const { from, ...standing } = held.request;
  const id = `approval:${decision}:${held.token}:${randomUUID()}`;
  const message = {
    id,
    sessionKey,
    text: promptFor(decision, held),
    literal: true,
    ...standing,
    ...(from && { from }),
  };
  const following = from && host.registered('channels').has(from.channel) ? {} : { deliver() {} };
  const receipt = await host.find('inbox')?.accept(message, following);
  return receipt?.status === 'started' ? receipt.result : host.handle(message, following);
}

const takeSentDecision: Tap<'beforeTurn'> = async (turn) => {
  const [, decision, token] = /^approval:(approve|deny):([\da-f-]{36}):/.exec(turn.message.id ?? '') ?? [];
  if (!decision || turn.progress.denial) return undefined;
  const held = heldCalls(turn.session).find((each) => each.token === token);
  if (!held) return { answer: NOT_WAITING };
  await decide(turn, decision as Decision, held);
  return undefined;
};

/** Keeps the tool calls that an `aroundTool` tap holds, asks in the chat, and runs each once if it is approved. */
export const approvals: Plugin = definePlugin({
  name: 'approvals',
  ...BUNDLED,
  uses: ['storage', 'inbox'],
  rowFields: ROW_FIELDS,
  options,
  setup(api) {
    const { answeredBy } = api.options;

    const holdOrRun: Tap<'aroundTool'> = ({ name, hold: asked, run }, { turn, callId }) => {
      if (!turn || turn.message.system || turn.message.silent) return undefined;
      const runApproved: typeof run = async (args) => {
        approvedCallIds.delete(turn);
        // Recorded before the tool starts, so that no later attempt or approval can run it again.
        await release(turn.session, String(turn.progress.approvedId));
        return run(args);
      };
      // If a tap has refused the approved call, the model has seen its id, and may give that to another.
      const isApproved = approvedCallIds.get(turn) === callId && callsIn(turn.session.branch, callId).length === 1;
      if (isApproved) return { hold: false, run: runApproved };
      if (typeof asked !== 'string') return undefined;
      const question = asked.trim() || `Run ${name}?`;
      const ask: typeof run = async () => {
        const held = await hold(turn, callId, question, api.clock.now());
        const how = {
          sender: `Answer /approve ${held.id} or /deny ${held.id}.`,
          owner: `The owner can answer /approve ${held.id} or /deny ${held.id}.`,
          method: `It waits for approval. /deny ${held.id} takes it back.`,
        };
        await turn.notify(`${question}\n${how[answeredBy]}`);
        return heldResult(held);
      };
      return { hold: false, run: ask };
    };
    // The last stage, so that every other tap has had its say.
    api.on('aroundTool', holdOrRun, { order: 'measure' });
    api.on('beforeTurn', takeSentDecision);
    api.on('resumeTurn', startWithApproved);
    for (const decision of DECISIONS) api.registerCommand(command(decision, answeredBy));

    api.registerMethod({
      name: 'approvals.list',
      description: 'The tool calls of a session that wait for approval, oldest first.',
      readOnly: true,
      params: z.strictObject(sessionAddress),
      async run(named) {
        const calls = heldCalls(await findSession(api, named));
        return { calls: calls.map(({ token: _token, request, ...call }) => ({ ...call, from: request.from })) };
      },
    });
    api.registerMethod({
      name: 'approvals.answer',
      description: 'Approves or denies a held tool call, and waits for the turn that follows.',
      params: z.strictObject({ ...sessionAddress, id: z.string(), decision: z.enum(DECISIONS) }),
      async run({ id, decision, ...named }) {
        const session = await findSession(api, named);
        const held = heldCalls(session).find((each) => each.id === id);
        if (!held) throw new ThreadkeepError('INVALID_REQUEST', NOT_WAITING);
        const { status, replies, error } = await sendDecision(api, session.route.key, decision, held);
        return { status, replies, error: error && { code: error.code, message: error.message } };
      },
    });
  },
});
