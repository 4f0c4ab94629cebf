/** @param {import('threadkeep/sdk').UserMessage} message */
const textOf = ({ content }) =>
  typeof content === 'string' ? content : content.map((part) => (part.type === 'text' ? part.text : '')).join(' ');

/** @type {import('threadkeep/sdk').CompactionProvider['summarize']} */
function summarize({ messages, previousSummary = 'The user said:', tokenBudget = 4000 }) {
  const said = messages.flatMap((message) => (message.role === 'user' ? [`- ${textOf(message).slice(0, 300)}`] : []));
  return [previousSummary, ...said].join('\n').slice(-3 * tokenBudget);
}

/** @type {import('threadkeep/sdk').PortablePlugin} */
export default {
  id: 'NAME',
  register: (api) => api.registerCompactionProvider({ id: 'NAME', label: 'NAME', summarize }),
};
