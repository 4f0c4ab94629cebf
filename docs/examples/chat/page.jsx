import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, generateId } from 'ai';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

const ask = async (path, method) => (await fetch(path, { method })).json();
const linkTo = (id) => `/?chat=${encodeURIComponent(id)}`;
const pathOf = (id) => `/chats/${encodeURIComponent(id)}`;

function App({ id, stored }) {
  const transport = new DefaultChatTransport({ api: pathOf(id) });
  const { messages, sendMessage, status, error } = useChat({ id, messages: stored, transport });
  const [[chats, meter], setAround] = useState([[], {}]);
  const isBusy = status === 'submitted' || status === 'streaming';
  const refresh = () => Promise.all([ask('/chats'), ask(`${pathOf(id)}/meter`)]).then(setAround);
  useEffect(() => void (isBusy || refresh()), [isBusy]);
  async function remove(chat) {
    await ask(pathOf(chat.id), 'DELETE');
    if (chat.id === id) location.assign('/');
    else await refresh();
  }

  return (
    <>
      <nav>
        <a href="/">New chat</a>
        {chats.map((chat) => (
          <p key={chat.id}>
            <a href={linkTo(chat.id)}>{chat.title}</a> <button onClick={() => remove(chat)}>Delete</button>
          </p>
        ))}
      </nav>
      <main>
        {messages.map((message) => (
          <p key={message.id} id={message.id}>
            <b>{message.role}:</b> {message.parts.map((part) => part.type === 'text' && part.text)}
          </p>
        ))}
      </main>
      <form action={(form) => void sendMessage({ text: form.get('text') })}>
        <input name="text" aria-label="Message" required disabled={isBusy} /> {error?.message}
      </form>
      <footer>
        <meter value={meter.contextTokens} max={meter.contextWindow} /> {meter.contextTokens} tokens in the context,{' '}
        {meter.calls} calls{meter.cost > 0 && `, $${meter.cost.toFixed(4)}`}
      </footer>
    </>
  );
}

const chatId = new URLSearchParams(location.search).get('chat') ?? generateId();
history.replaceState(null, '', linkTo(chatId));
void ask(pathOf(chatId)).then((stored) =>
  createRoot(document.querySelector('#app')).render(<App id={chatId} stored={stored} />),
);
