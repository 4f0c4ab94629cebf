import { OpenAIProvider, setTracingDisabled } from '@openai/agents';
import OpenAI from 'openai';
import { provider } from './support.js';

setTracingDisabled(true);

/** The Responses double gives an item's content only in its events. The real API repeats it in the response, where the SDK reads it. */
async function withOutput(url, init) {
  const body = JSON.parse(init.body);
  const response = await fetch(url, { ...init, body: JSON.stringify({ ...body, stream: true }) });
  if (!response.ok) return response;
  const events = [...(await response.text()).matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
  const said = (id) => events.flatMap(({ item_id, delta }) => (item_id === id && delta) || []).join('');
  const output = events
    .filter(({ type }) => type === 'response.output_item.done')
    .map(({ item }) => ({
      ...item,
      ...(item.type === 'reasoning' && { summary: [{ type: 'summary_text', text: said(item.id) }] }),
      ...(item.type === 'message' && { status: 'completed', content: [{ type: 'output_text', text: said(item.id) }] }),
    }));
  const last = events.at(-1);
  last.response = { ...events[0].response, status: last.type.replace('response.', ''), output, ...last.response };
  if (!body.stream) return Response.json(last.response);
  return new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''), response);
}

/** A strict double, the SDK's own provider for it, and the settings that it needs. */
export async function agentsProvider({ api = 'openai-responses', ...options } = {}) {
  const served = await provider({ api, ...options });
  const useResponses = api === 'openai-responses';
  const client = { baseURL: served.server.baseUrl, apiKey: 'test', maxRetries: 0 };
  const openAIClient = new OpenAI({ ...client, fetch: useResponses ? withOutput : undefined });
  const modelSettings = useResponses
    ? { store: false, providerData: { include: ['reasoning.encrypted_content'] } }
    : {};
  return { ...served, models: new OpenAIProvider({ openAIClient, useResponses }), modelSettings };
}
