// What the double answers to a request that is not the conversation's next step.
import { findIdentifiers } from '@threadkeep/summarize';
import { prose, tokensOf } from './workloads.js';

const SUMMARY_TOKENS = 600;
const NOTE_TOKENS = 100;
const INSTRUCTION_CHARS = 2000;

/** About `tokens` of the conversation's own words, from `share` of the way through. Made-up words would be refused. */
function retold(spoken, share, tokens) {
  const words = spoken.join(' ').match(/\p{L}+/gu) ?? ['None'];
  let text = '';
  for (let at = Math.floor(words.length * share); tokensOf(text) < tokens; at++) text += ` ${words[at % words.length]}`;
  return text.trim();
}

/** Names what was asked and the identifiers that were spoken of, as a careful model would, whoever is asking. */
function summarySections(turns) {
  const asks = turns.map(({ text }) =>
    text
      .match(/\d+|\p{L}{4,}/gu)
      .slice(0, 4)
      .join(' '),
  );
  const spoken = turns.flatMap(({ text, steps }) => [text, ...steps.map((step) => step.text)]);
  const identifiers = [...new Set(spoken.flatMap((text) => findIdentifiers(text)))].join(' ');
  const filler = Math.max(20, (SUMMARY_TOKENS - tokensOf(asks.join('; ') + identifiers)) / 3);
  return {
    Decisions: retold(spoken, 0, filler),
    'Open TODOs': retold(spoken, 1 / 3, filler),
    'Constraints/Rules': retold(spoken, 2 / 3, filler),
    'Pending user asks': asks.join('; ') || 'None',
    'Exact identifiers': identifiers || 'None',
  };
}

/**
 * A flush writes one note and then ends, which takes two calls. All else is a request for a summary.
 * @param turns The turns that the request holds.
 */
export function answerHousekeeping({ messages, toolNames }, turns, seed) {
  const last = messages.at(-1);
  if (last.role === 'tool') return { kind: 'flush', text: 'NO_REPLY', calls: [], isQuick: true };

  const instruction = last.text.slice(-INSTRUCTION_CHARS);
  const path = /memory\/[\w/.-]+\.md/.exec(instruction)?.[0];
  if (path && instruction.includes('NO_REPLY') && toolNames.includes('write')) {
    const args = { path, content: `- ${prose(`${seed} note`, NOTE_TOKENS)}` };
    return { kind: 'flush', text: '', calls: [{ id: `note_${seed}`, name: 'write', args }] };
  }

  const sections = Object.entries(summarySections(turns));
  // Mastra's observer parses a format of its own.
  const text = messages[0].text.includes('<observations>')
    ? `<observations>\nDate: Jan 5, 2027\n${sections.map(([, body]) => `* 🟡 (12:00) ${body}`).join('\n')}\n</observations>`
    : sections.map(([heading, body]) => `## ${heading}\n- ${body}`).join('\n\n');
  return { kind: 'summary', text, calls: [] };
}
