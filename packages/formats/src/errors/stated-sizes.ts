/** The numbers in an overflow error. */
export interface StatedSizes {
  /** The model's context window. */
  window?: number;
  /** What prompt and output together had to fit in. Not every such limit is a window worth keeping. */
  limit?: number;
  prompt?: number;
}

/** A smaller number is something else. */
const SMALLEST_WINDOW = 256;

const WINDOW = [
  /(?:context (?:length|size|window)|max(?:imum)? (?:prompt |input |model )?length|max_(?:prompt|input)_tokens|tokens allowed|n_ctx|token limit)(?: is| of| only)*[\s:("\\]*(\d+)(?! ?\+|\d)/,
  /limit of (\d+) tokens/,
  /(\d+) maximum\b/,
];
const PROMPT = [
  /(\d+) (?:in the messages|input tokens|tokens >|\+ \d+ >)/,
  /(?:prompt contains|input token count|input length) \(?(\d+)/,
  /n_prompt_tokens[\s:"\\]*(\d+)/,
];

export function statedSizes(status: number | undefined, body: string): StatedSizes {
  // 413 is a cap on bytes, or the cap of one service, and says nothing about the model.
  if (status === 413) return {};
  const text = body.toLowerCase().replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const first = (patterns: RegExp[]): number | undefined =>
    patterns.map((pattern) => Number(pattern.exec(text)?.[1])).find((tokens) => tokens > 0);
  const stated = first(WINDOW);
  const window = stated && stated >= SMALLEST_WINDOW ? stated : undefined;
  return { window, limit: window ?? first([/\+ \d+ > (\d+)/]), prompt: first(PROMPT) };
}
