import type { Settings } from './settings.js';

/** OpenClaw's headings, so that providers written for it fit, each with what goes under it. */
export const HEADINGS = {
  Decisions: 'the goal, what was settled and why, and what is done',
  'Open TODOs': 'work that remains',
  'Constraints/Rules': "the user's rules and preferences, in their own words",
  'Pending user asks': "requests not yet met, and always the user's latest request",
  'Exact identifiers': 'names and numbers that will be needed again',
};

const STRICT =
  'Copy ids, paths, URLs, dates, versions and amounts character for character; never shorten or guess one. Leave out passwords and keys.';

/** What every provider is told, the built-in one included. */
export function instructionsFor({ identifierPolicy, identifierInstructions }: Settings): string {
  const identifiers = { strict: STRICT, custom: identifierInstructions, off: undefined }[identifierPolicy];
  return [
    "Use these Markdown headings, in this order and in English. Write the text under them in the conversation's language.",
    ...Object.entries(HEADINGS).map(([heading, contents]) => `## ${heading}\n(${contents})`),
    identifiers,
  ]
    .filter(Boolean)
    .join('\n');
}
