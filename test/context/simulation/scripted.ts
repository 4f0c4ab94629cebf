import { ModelError } from '@threadkeep/sdk';
import { scriptedModel } from '@threadkeep/testkit';

function view(message, count) {
  const blocks = typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : message.content;
  const text = blocks.map((block) => block.text ?? '').join('');
  const calls = blocks.filter(({ type }) => type === 'toolCall');
  return {
    role: message.role === 'toolResult' ? 'tool' : message.role,
    text,
    toolCalls: calls,
    callIds: calls.map(({ id }) => id),
    toolCallId: message.toolCallId,
    isValid: text.isWellFormed() && (text.trim() !== '' || calls.length > 0),
    tokens: count(text + calls.map((call) => call.name + JSON.stringify(call.arguments)).join('')),
  };
}

/** What every API refuses. */
function flawOf(messages) {
  if (messages[0]?.role !== 'user' || messages.at(-1).role === 'assistant') return 'the wrong role is first or last';
  const ids = messages.flatMap(({ callIds }) => callIds);
  if (new Set(ids).size < ids.length) return 'a call id is used twice';
  let open = new Set();
  for (const { role, isValid, callIds, toolCallId } of messages) {
    if (!isValid) return 'a message is blank or has half a surrogate pair';
    if (role === 'tool' && !open.delete(toolCallId)) return 'a result has no call';
    if (role !== 'tool' && open.size > 0) break;
    if (role !== 'tool') open = new Set(callIds);
  }
  return open.size > 0 ? 'a call has no result' : undefined;
}

/** A strict double without HTTP: it takes the options of a wire double, and stands in for the `models` plugin. */
export function strictScriptedModel({ contextWindow, countTokens, respond }) {
  const views = new WeakMap();
  const viewOf = (message) => views.get(message) ?? views.set(message, view(message, countTokens)).get(message);
  const rejections = [];

  async function script({ system, tools, messages: given, maxOutputTokens: maxTokens }) {
    const messages = given.map(viewOf);
    const specs = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    const input = messages.reduce((sum, { tokens }) => sum + tokens, countTokens(system + JSON.stringify(specs)));
    const isOver = input + (maxTokens ?? 0) > contextWindow;
    const flaw = isOver ? `${input} + ${maxTokens ?? 0} tokens exceed ${contextWindow}` : flawOf(messages);
    if (flaw) {
      rejections.push(flaw);
      throw new ModelError(isOver ? 'overflow' : 'invalid_request', flaw);
    }
    const reply = await respond({ system, messages, maxTokens });
    if (typeof reply === 'string') return reply;
    if (reply.status || reply.cutOff) throw new ModelError('overloaded', 'The service is overloaded.');
    const output = countTokens(reply.chunks?.join('') ?? reply.text ?? '');
    return { ...reply, usage: reply.usage === 'none' ? {} : { input, output } };
  }

  const plugin = scriptedModel(script, { contextWindow });
  return { plugin, rejections, requests: plugin.requests, close() {} };
}
