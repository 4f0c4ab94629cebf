import { type CallPlan, type Message, type ModelCall, modelName } from '@threadkeep/sdk';
import { isScreening, noUsage } from '@threadkeep/transcript';
import { type Pin, runningTurn } from './erasures.js';
import { type History, readHistory, readMessages, systemText } from './items.js';
import { type Original, toPrompt } from './prompt.js';
import type { Parts } from './session.js';

/** What the plugins' taps make of a history that is not stored. */
export async function prepare<Native>(
  { host }: Parts,
  key: string,
  plan: CallPlan<Native>,
  history: History<Native>,
): Promise<Native[]> {
  const { format, model, tools = [] } = plan;
  const originals = new Map<Message, Original<Native>>(
    history.items.map(({ message, native }, position) => [message, { native, position }]),
  );
  const originalOf = (message: Message): Original<Native> | undefined => originals.get(message);
  const given = { model, system: systemText(history), tools, messages: [...originals.keys()] };
  const context = { route: { ...(await host.resolve(key)), verbatim: true }, session: await host.read(key) };
  const request = await host.call('prepareContext', given, context);
  return toPrompt(format, request, history, originalOf);
}

const STORING_NOTHING = { recover: async () => false, checkCalls: () => {}, fail: async () => {} };

/** A call beside the conversation. It is accounted to the session, and changes nothing in it. */
export async function asideCall<Native>(
  parts: Parts,
  key: string,
  plan: CallPlan<Native>,
  pin: Pin,
): Promise<ModelCall<Native>> {
  const { host, erasures } = parts;
  const session = await host.read(key);
  if (await erasures.continuesErased(session, readMessages(plan.format, plan.messages))) pin.markErased();
  if (pin.isErased(session)) return erasedCall(parts, key, plan, pin);
  const hasConversation = async (): Promise<boolean> => {
    const row = await host.use('storage').get(key);
    return !pin.isErased({ row }) && row !== undefined;
  };
  return {
    ...STORING_NOTHING,
    messages: isScreening(host)
      ? await prepare(parts, key, plan, readHistory(plan.format, plan.messages))
      : plan.messages,
    isErased: false,
    async finish({ usage }) {
      const call = { purpose: 'turn', model: modelName(plan.model), usage: { ...noUsage(), ...usage } } as const;
      if (await hasConversation()) host.emit({ type: 'modelCalled', sessionKey: key, ...call });
    },
  };
}

/** A step of a turn whose conversation was erased. The turn may end, but the model is sent nothing from before it. */
export async function erasedCall<Native>(
  parts: Parts,
  key: string,
  plan: CallPlan<Native>,
  pin: Pin,
): Promise<ModelCall<Native>> {
  const whole = readHistory(plan.format, (await plan.view?.(plan.messages, async () => [])) ?? plan.messages);
  const instructions = whole.instructions.map((instruction) => ({ ...instruction, position: 0 }));
  const turn = { ...whole, instructions, items: runningTurn(whole.items, ({ message }) => message) };
  const messages = whole.items.map(({ message }) => message);
  let isAnswered = false;
  return {
    ...STORING_NOTHING,
    messages: await prepare(parts, key, plan, turn),
    isErased: true,
    finish(answer) {
      isAnswered = true;
      return parts.erasures.noteCalls(key, readMessages(plan.format, answer.messages));
    },
    async fail() {
      if (!isAnswered) parts.erasures.expectRetry(key, messages, plan.messages, pin);
    },
  };
}
