// A compaction provider whose summary is made from its state alone, so a host that loses the state loses the tickets.
import { definePlugin } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';

async function summarize({ messages, state = { rounds: 0, tickets: [] }, ask }) {
  const named = messages.flatMap((message) => textOf(message).match(/TICKET-\d+/g) ?? []);
  const next = { rounds: state.rounds + 1, tickets: [...new Set([...state.tickets, ...named])] };
  const topic = await ask('In one line, what is the work about?');
  return { summary: `Ledger round ${next.rounds}: ${next.tickets.join(' ')}\nTopic: ${topic}`, state: next };
}

export default definePlugin({
  name: 'ledger',
  setup: (api) => api.registerCompactionProvider({ id: 'ledger', label: 'A ledger of tickets', summarize }),
});
