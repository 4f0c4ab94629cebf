import { isSummaryRequest } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { converse } from '../../support/ways.js';

export const calling = (name, args = {}) => ({ toolCalls: [{ name, arguments: args }] });

/** A file of about `tokens`, whose lines no other file has. */
export const fileText = (path, tokens) =>
  Array.from({ length: Math.ceil(tokens / 12) }, (_, line) => `line ${line} of ${path} is${' word'.repeat(5)}`).join(
    '\n',
  );

export const sent = (request) =>
  [request.system, ...request.messages.map((each) => JSON.stringify([each.text, each.toolCalls]))].join('\n');

export const shows = (request, path) => sent(request).includes(`line 20 of ${path} is`);

/** An agent that takes the steps which a generator yields, and is given each request in return. */
export async function agent(way, { tokens = 2700, tools, ...options } = {}) {
  let steps;
  const app = await converse(way, {
    summarise: () => structured(),
    tools: { look: ({ path }) => fileText(path, tokens), ...tools },
    answer: (request) => steps?.next(request).value ?? 'ok',
    promptCache: {},
    ...options,
  });
  return {
    ...app,
    turns: () => app.server.requests.filter((request) => !isSummaryRequest(request)),
    figures: async () => (await app.kernel.read(app.key)).row.workingSet,
    async run(text, script) {
      steps = script?.();
      const answer = await app.say(text);
      await app.kernel.idle();
      return answer;
    },
  };
}

export function* reading(count, name = 'f') {
  for (let index = 0; index < count; index++) yield calling('look', { path: `src/${name}${index}.ts` });
}

/** Whether a request begins with all of an earlier one. */
export const extendsRequest = (request, earlier) =>
  sent(request).startsWith(sent(earlier)) && request.tools.join() === earlier.tools.join();

export const stubIds = ({ messages }) => messages.flatMap(({ text }) => /recall_read id "(\w+)/.exec(text)?.[1] ?? []);
