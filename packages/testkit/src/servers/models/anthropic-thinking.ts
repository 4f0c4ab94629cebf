import { createHash } from 'node:crypto';
import { type Block, blocksOf, type MessagesBody, ofType, turnsOf } from './anthropic-body.js';
import { demand } from './format.js';

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Cache marks move from call to call, and are no part of the conversation. */
const canonical = (value: unknown): string =>
  JSON.stringify(value, (key, item: unknown) => (key === 'cache_control' ? undefined : item));

/** What stands before a point in a conversation. */
interface Position {
  /** Covers the system prompt, the tools and every earlier block that is not thinking. */
  prefix: string;
  /** Covers the nearest earlier thinking block; empty if there is none. */
  previous: string;
}

/** Visits each thinking block, and returns the position at the end. */
function walk(body: MessagesBody, visit?: (block: Block, at: Position, path: string) => void): Position {
  const hash = createHash('sha256').update(canonical([blocksOf(body.system), body.tools ?? []]));
  let previous = '';
  const here = (): Position => ({ prefix: hash.copy().digest('hex').slice(0, 16), previous });
  for (const [index, { role, content }] of body.messages.entries()) {
    for (const [position, block] of blocksOf(content).entries()) {
      if (block.type === 'thinking') {
        visit?.(block, here(), `messages.${index}.content.${position}`);
        previous = digest(block.signature ?? '');
      } else if (block.type !== 'redacted_thinking') hash.update(role + canonical(block));
    }
  }
  return here();
}

/** The signature of thinking that answers `body`. It holds all that is needed to check it later. */
export function signThinking(body: MessagesBody, thinking: string): string {
  const { prefix, previous } = walk(body);
  return [digest(thinking), prefix, previous].join('.');
}

function checkSignatures(body: MessagesBody, dropsUnbound: boolean): void {
  walk(body, ({ thinking = '', signature = '' }, at, path) => {
    const invalid = `${path}: Invalid \`signature\` in \`thinking\` block`;
    const [text, prefix, previous] = signature.split('.');
    demand(text === digest(thinking), invalid);
    // Blocks may go from the front or the back, so only a block with one before it can show a gap.
    const isBound = prefix === at.prefix && (!at.previous || previous === at.previous);
    demand(
      isBound || dropsUnbound,
      `${invalid}. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
    );
  });
}

/** `reasonedCalls` holds the ids of the calls that were sent after a thinking block. */
export function checkThinking(body: MessagesBody, betas: string, reasonedCalls: ReadonlySet<string>): void {
  const { type = 'disabled', budget_tokens: budget = 0, block_binding: binding } = body.thinking ?? {};
  demand(!binding || betas.includes(BINDING_BETA), 'thinking.block_binding: Extra inputs are not permitted');
  if (type === 'enabled') {
    demand(budget >= 1024, 'thinking.enabled.budget_tokens: Input should be greater than or equal to 1024');
    demand(body.max_tokens > budget, '`max_tokens` must be greater than `thinking.budget_tokens`.');
  }
  const turns = turnsOf(body);
  if (turns.some(({ blocks }) => ofType(blocks, 'thinking').length > 0)) {
    checkSignatures(body, binding?.prefix_mismatch_behavior === 'drop_block');
  }
  const latest = turns.at(-2)?.blocks ?? [];
  const needsThinking = type !== 'disabled' && latest.some(({ id }) => id && reasonedCalls.has(id));
  demand(
    !needsThinking || ofType(latest, 'thinking').length > 0,
    `messages.${turns.length - 2}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`${latest[0]?.type}\`. When \`thinking\` is enabled, a final \`assistant\` message must start with a thinking block.`,
  );
}
