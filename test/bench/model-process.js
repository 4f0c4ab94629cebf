import { setTimeout as sleep } from 'node:timers/promises';
import { startModelServer } from '@threadkeep/testkit';

const { contextWindow, answerMs = 0, summaryMs = 0 } = JSON.parse(process.argv[2]);
const HEADINGS = ['Decisions', 'Open TODOs', 'Constraints/Rules', 'Pending user asks', 'Exact identifiers'];

const server = await startModelServer({
  api: 'openai-completions',
  contextWindow,
  countTokens: (text) => Math.ceil(text.length / 3),
  async respond({ system, messages }) {
    server.requests.length = 0;
    const task = system + messages.at(-1).text;
    const isSummary = task.includes('You write the summary');
    if (isSummary ? summaryMs : answerMs) await sleep(isSummary ? summaryMs : answerMs);
    if (!isSummary) return task.includes('silent memory flush') ? 'NO_REPLY' : 'Noted.';
    // It quotes the last request, and so passes the quality guard at the first try.
    const said = messages.length > 1 ? messages.slice(0, -1).findLast(({ role }) => role === 'user') : messages[0];
    const request = said.text.split('<user>').at(-1).slice(0, 840).replace(/\s+/g, ' ');
    return HEADINGS.map((heading) => `## ${heading}\n- ${request}`).join('\n');
  },
});
process.on('disconnect', () => process.exit());
process.send(server.providerConfig);
