import { messageText } from './kernel.js';

/** A summary with the safeguard's headings. */
export const structured = (text = 'The work goes on.') =>
  ['Decisions', 'Open TODOs', 'Constraints/Rules', 'Pending user asks', 'Exact identifiers']
    .map((heading, index) => `## ${heading}\n- ${index ? 'None' : text}`)
    .join('\n\n');

export const isFlushRequest = (request) =>
  [request.system, ...request.messages.map(messageText)].some((text) => text.includes('silent memory flush'));
