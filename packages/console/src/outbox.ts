import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { keep, recall } from './address.js';
import { type Gateway, isOutage } from './gateway.js';

/** A message that the gateway has not acknowledged. */
export interface Unacknowledged {
  /** Its idempotency key. Every try has the same one, so the gateway takes it once. */
  id: string;
  sessionKey: string;
  text: string;
  /** Why the gateway refused it. */
  refusal?: string;
}

interface RunEvent {
  runId?: string;
  sessionKey: string;
  state?: string;
  data?: { phase?: string };
  errorMessage?: string;
  message?: { content: { text: string }[] };
}

/** The messages that were sent from this tab, until the gateway has them. They outlast a reload, an outage and a change of view. */
export class Outbox {
  messages: readonly Unacknowledged[] = recall('outbox') ?? [];
  /** The answer to the latest command, which no transcript stores. */
  answer?: { sessionKey: string; text: string; isError: boolean };
  readonly listeners = new Set<() => void>();
  /** The runs that have not become a turn, and so may be commands. */
  readonly #unstored = new Set<string>();

  constructor(private readonly gateway: Gateway) {
    gateway.listen((event, payload) => {
      if (event === 'open') for (const message of this.messages) if (!message.refusal) this.#post(message);
      if (event === 'chat' || event === 'agent') this.#follow(payload as RunEvent);
    });
  }

  send(sessionKey: string, text: string): void {
    const message = { id: crypto.getRandomValues(new Uint32Array(4)).join('-'), sessionKey, text };
    this.answer = undefined;
    this.#change([...this.messages, message]);
    this.#post(message);
  }

  retry(message: Unacknowledged): void {
    this.#refuse(message, undefined);
    this.#post(message);
  }

  discard(matches: (message: Unacknowledged) => boolean): void {
    this.#change(this.messages.filter((message) => !matches(message)));
  }

  dismissAnswer(): void {
    this.answer = undefined;
    this.#change(this.messages);
  }

  #post(message: Unacknowledged): void {
    const { id, sessionKey, text } = message;
    this.#unstored.add(id);
    this.gateway.call('chat.send', { sessionKey, message: text, owner: true, idempotencyKey: id }).then(
      () => this.discard((each) => each.id === id),
      (error: Error) => isOutage(error) || this.#refuse(message, error.message),
    );
  }

  #follow({ runId = '', sessionKey, state, data, errorMessage, message }: RunEvent): void {
    // A turn that has started is in the conversation, with its answer or its failure.
    if (data?.phase === 'start') this.#unstored.delete(runId);
    if (!state || state === 'delta' || !this.#unstored.delete(runId)) return;
    const text = errorMessage ?? message?.content[0]?.text;
    if (text) this.answer = { sessionKey, text, isError: errorMessage !== undefined };
    this.#change(this.messages);
  }

  #refuse({ id }: Unacknowledged, refusal: string | undefined): void {
    this.#change(this.messages.map((each) => (each.id === id ? { ...each, refusal } : each)));
  }

  #change(messages: readonly Unacknowledged[]): void {
    this.messages = messages;
    keep('outbox', messages.length > 0 ? messages : undefined);
    for (const listener of this.listeners) listener();
  }
}

export const OutboxContext = createContext<Outbox | undefined>(undefined);

/** The tab's outbox. The component is rendered again whenever that changes. */
export function useOutbox(): Outbox {
  const outbox = useContext(OutboxContext)!;
  const [, setVersion] = useState(0);
  useEffect(() => {
    const render = (): void => setVersion((version) => version + 1);
    outbox.listeners.add(render);
    render();
    return () => void outbox.listeners.delete(render);
  }, [outbox]);
  return outbox;
}
