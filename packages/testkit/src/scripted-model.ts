import {
  type AssistantMessage,
  type Clock,
  definePlugin,
  type ModelInfo,
  type ModelRequest,
  type Models,
  type Plugin,
  type Usage,
} from '@threadkeep/sdk';
import { assistantMessage, noUsage } from '@threadkeep/transcript';
import { pause, untilAborted } from '@threadkeep/util';

/** One response of a scripted model. A string stands for `{ text }`. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      /** Streamed before the text. */
      thinking?: string;
      /** Streams the text in these pieces. */
      chunks?: string[];
      /** The pause after each of them. */
      chunkMs?: number;
      toolCalls?: { id?: string; name: string; arguments?: Record<string, unknown> }[];
      /** None is reported by default. */
      usage?: Partial<Usage>;
      stopReason?: AssistantMessage['stopReason'];
    };

/** Answers one request, or throws. */
export type Responder = (request: ModelRequest, signal: AbortSignal) => ScriptedReply | Promise<ScriptedReply>;

/** A plugin that fills the `models` slot, and remembers what it was asked. */
export type ScriptedModel = Plugin & { requests: ModelRequest[] };

/**
 * A model, `scripted/model`, that follows a list of replies or a function. Any other name resolves to it too.
 * @example
 * const model = scriptedModel(['Hello.', 'Goodbye.'], { contextWindow: 4000 });
 * const kernel = await createKernel({ plugins: [memoryStorage(), routing, model, runner] });
 * await kernel.handle({ text: 'Hi' });
 * console.log(model.requests[0].messages);
 */
export function scriptedModel(
  script: Responder | (ScriptedReply | Responder)[],
  info: Partial<ModelInfo> = {},
): ScriptedModel {
  const model: ModelInfo = { provider: 'scripted', id: 'model', api: 'scripted', contextWindow: 200_000, ...info };
  const requests: ModelRequest[] = [];
  const named = (name: string): ModelInfo => {
    const [provider = '', ...id] = name.split('/');
    return { ...model, provider, id: id.join('/') };
  };

  const models = (clock: Clock): Models => ({
    chain: async (_agentId, row) => [
      row?.modelOverride ? named(`${row.providerOverride}/${row.modelOverride}`) : model,
    ],
    resolve: async (name) => named(name),
    configured: () => [`${model.provider}/${model.id}`],
    async complete(request, { signal = new AbortController().signal, onText, onReasoning } = {}) {
      const call = requests.push(request);
      const step = Array.isArray(script) ? script[call - 1] : script;
      if (step === undefined) throw new Error(`The script has no reply for call ${call}.`);
      const answer = typeof step === 'function' ? await untilAborted(step(request, signal), signal) : step;
      const reply = typeof answer === 'string' ? { text: answer } : answer;

      const { thinking } = reply;
      if (thinking) onReasoning?.(thinking);
      let text = '';
      for (const chunk of reply.chunks ?? [reply.text ?? '']) {
        text += chunk;
        if (chunk) onText?.(text);
        await (reply.chunkMs ? pause(reply.chunkMs, signal) : new Promise(setImmediate));
        signal.throwIfAborted();
      }
      const calls = (reply.toolCalls ?? []).map((toolCall, index) => ({
        type: 'toolCall' as const,
        id: toolCall.id ?? `call_${call}_${index}`,
        name: toolCall.name,
        arguments: toolCall.arguments ?? {},
      }));
      const thoughts = thinking ? [{ type: 'thinking' as const, thinking }] : [];
      return assistantMessage(request.model, {
        content: text ? [...thoughts, { type: 'text', text }, ...calls] : [...thoughts, ...calls],
        usage: { ...noUsage(), ...reply.usage },
        stopReason: reply.stopReason ?? (calls.length > 0 ? 'toolUse' : 'stop'),
        timestamp: clock.now(),
      });
    },
  });

  const plugin = definePlugin({
    name: 'scripted-model',
    bundled: true,
    provides: ['models'],
    setup: (api) => api.provide('models', models(api.clock)),
  });
  return { ...plugin, requests };
}
