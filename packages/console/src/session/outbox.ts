import { useEffect, useState } from 'preact/hooks';
import { isOutage } from '../gateway.js';
import { keep, recall } from '../kept.js';
import { useGateway } from '../use-call.js';

/** A message that the gateway has not acknowledged. */
export interface Unacknowledged {
  /** Its idempotency key. Every try has the same one, so the gateway takes it once. */
  id: string;
  text: string;
  /** Why the gateway refused it. */
  refusal?: string;
}

/** The messages that were sent from this tab, until the gateway has them. */
export interface Outbox {
  messages: readonly Unacknowledged[];
  /** The answer to the latest command, which no transcript stores. */
  answer?: { text: string; isError: boolean };
  send(this: void, text: string): void;
  retry(this: void, message: Unacknowledged): void;
  discard(this: void, message: Unacknowledged): void;
  dismissAnswer(this: void): void;
}

interface RunEvent {
  runId?: string;
  state?: string;
  data?: { phase?: string };
  errorMessage?: string;
  message?: { content: { text: string }[] };
}

export const forgetOutbox = (key: string): void => keep(`outbox:${key}`, undefined);

/** They outlast a reload and an outage, and go out when the gateway is back. */
export function useOutbox(key: string, onAccepted: () => void): Outbox {
  const gateway = useGateway();
  const name = `outbox:${key}`;
  const [state] = useState(() => ({ messages: recall<Unacknowledged[]>(name) ?? [], unstored: new Set<string>() }));
  const [, setShown] = useState(state.messages);
  const [answer, setAnswer] = useState<Outbox['answer']>();

  function change(edit: (messages: Unacknowledged[]) => Unacknowledged[]): void {
    state.messages = edit(state.messages);
    keep(name, state.messages.length > 0 ? state.messages : undefined);
    setShown(state.messages);
  }
  const discard = ({ id }: Unacknowledged): void => change((all) => all.filter((each) => each.id !== id));
  const refuse = ({ id }: Unacknowledged, refusal?: string): void =>
    change((all) => all.map((each) => (each.id === id ? { ...each, refusal } : each)));

  function post(message: Unacknowledged): void {
    state.unstored.add(message.id);
    gateway.call('chat.send', { sessionKey: key, message: message.text, owner: true, idempotencyKey: message.id }).then(
      () => (discard(message), onAccepted()),
      (error: Error) => isOutage(error) || refuse(message, error.message),
    );
  }

  useEffect(() => {
    const postAll = (): void => state.messages.filter(({ refusal }) => !refusal).forEach(post);
    postAll();
    return gateway.listen((event, payload) => {
      const { runId = '', state: step, data, errorMessage, message } = payload as RunEvent;
      if (event === 'open') postAll();
      // A turn that has started is in the conversation, with its answer or its failure.
      if (data?.phase === 'start') state.unstored.delete(runId);
      if (event !== 'chat' || step === 'delta' || !state.unstored.delete(runId)) return;
      const text = errorMessage ?? message?.content[0]?.text;
      if (text) setAnswer({ text, isError: errorMessage !== undefined });
    });
  }, [gateway, key]);

  return {
    messages: state.messages,
    answer,
    discard,
    dismissAnswer: () => setAnswer(undefined),
    retry: (message) => (refuse(message, undefined), post(message)),
    send(text) {
      const message = { id: crypto.getRandomValues(new Uint32Array(4)).join('-'), text };
      setAnswer(undefined);
      change((all) => [...all, message]);
      post(message);
    },
  };
}
