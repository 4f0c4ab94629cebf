import { type CompactionProvider, definePlugin } from 'threadkeep/sdk';
import { isUserRequest, summaryBody, textOf } from 'threadkeep/transcript';

/** Stored with each checkpoint, so it follows a restore, a fork and a reset. */
interface State {
  compactions: number;
}

const provider: CompactionProvider<State> = {
  id: 'NAME',
  label: 'NAME',
  summarize({ messages, kept, previousSummary = '', state, tokenBudget, countTokens }) {
    const compactions = (state?.compactions ?? 0) + 1;
    const requests = messages.filter(isUserRequest);
    const earlier = summaryBody(previousSummary).split('\n');
    const lines = earlier.filter((line) => line && !line.startsWith('# '));
    for (const request of requests) lines.push(`- ${textOf(request).slice(0, 300).replace(/\s+/g, ' ')}`);
    const write = (): string => [`# What the user said (compaction ${compactions})`, ...lines].join('\n');
    while (lines.length > 0 && countTokens(write()) > tokenBudget) lines.splice(0, Math.ceil(lines.length / 10));
    return {
      summary: write(),
      pin: requests.filter((request) => textOf(request).startsWith('Remember:')),
      mask: kept.filter((message) => message.role === 'toolResult').slice(0, -3),
      state: { compactions },
    };
  },
};

export default definePlugin({ name: 'NAME', setup: (api) => api.registerCompactionProvider(provider) });
