import type { ShownRequest } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { count, counted, roleName } from '../format.js';
import { Awaited, Scrolled, Stat } from '../parts.js';
import { useCall } from '../use-call.js';
import { ToolCall } from './message.js';

function Sent(
  { role, toolName, tokens, text, thinking, images, toolCalls }: ShownRequest['messages'][number],
  place: number,
): JSX.Element {
  return (
    <article key={place} class={`item sent ${role}`}>
      <div class="meta">
        <b>{roleName(role)}</b>
        {toolName && <span>{toolName}</span>}
        {images > 0 && <span>{counted(images, 'image')}</span>}
        <span class="tokens">{counted(tokens, 'token')}</span>
      </div>
      {thinking && (
        <details class="thinking">
          <summary>Thinking</summary>
          <pre>{thinking}</pre>
        </details>
      )}
      {text && <div class="text verbatim">{text}</div>}
      {toolCalls.map((call, index) => (
        <ToolCall key={index} call={call} />
      ))}
    </article>
  );
}

function RequestParts(request: ShownRequest): JSX.Element {
  const { model, thinkingLevel, system, lastSystem, isPromptUnknown, tools, overheadTokens, messages } = request;
  return (
    <>
      <dl class="stats">
        <Stat name="Model">{model}</Stat>
        {thinkingLevel && <Stat name="Thinking">{thinkingLevel}</Stat>}
        <Stat name="Tokens of prompt and tools">{count(overheadTokens)}</Stat>
        <Stat name="Tokens of messages">{count(messages.reduce((sum, { tokens }) => sum + tokens, 0))}</Stat>
      </dl>
      <h2>System prompt</h2>
      {isPromptUnknown ? (
        <p class="notice">
          Your program gives the system prompt and the tools with each call. They show here after its next one.
        </p>
      ) : (
        <div class="card text verbatim">{system || 'None'}</div>
      )}
      {lastSystem !== undefined && (
        <details>
          <summary>The last call had another one</summary>
          <pre>{lastSystem}</pre>
        </details>
      )}
      <h2>{counted(tools.length, 'tool')}</h2>
      {tools.map(({ name, description, parameters }) => (
        <ToolCall
          key={name}
          gist={description}
          call={{ id: name, name, arguments: { description, parameters: JSON.stringify(parameters, null, 2) } }}
        />
      ))}
      <h2>{counted(messages.length, 'message')}</h2>
      {messages.map(Sent)}
    </>
  );
}

export function Request({ sessionKey: key }: { sessionKey: string }): JSX.Element {
  const request = useCall<ShownRequest>('sessions.request', { key }, { watch: key });
  const expiry = useCall<{ reason?: string }>('sessions.expiry', { key }, { watch: key, pollMs: 3000 }).data?.reason;
  const isIsolated = /^agent:[^:]+:cron:/.test(key);
  return (
    <Scrolled label="The model’s view" isReady={request.isCurrent}>
      <p class="quiet">
        The request that the next message in the current conversation would be added to, prepared as for a real turn.
      </p>
      {expiry && (
        <p class="notice">
          This conversation has expired ({expiry}). A person’s next message starts a new one, without the messages
          below.
        </p>
      )}
      {isIsolated && <p class="notice">The job’s next run starts a new conversation, without the messages below.</p>}
      <Awaited loaded={request}>{RequestParts}</Awaited>
    </Scrolled>
  );
}
