import type { ModelFailure } from '@threadkeep/sdk';

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

const REFUSED = anyOf(
  /content.?(filter|polic|moderation|management polic|exists risk)|invalid prompt"|responsibleaipolicy/,
  /\bflagged (as|for|by)\b|requires moderation|moderation blocked|(usage|safety|cyber) (polic|system|filter)/,
  /(prohibited|inappropriate|unsafe|sensitive) content|data.?inspection.?failed|敏感内容|不安全/,
);
const NO_MONEY =
  /insufficient (quota|funds|balance|credits?)|credit balance|more credits|spending limit|余额|欠费|充值/;
const RATE_LIMIT = anyOf(
  /rate.?limit|throttl|too many requests|速率|频率|限流/,
  /\b(tokens|requests) per (sec|min|hour|day|week|month)|\b[rt]p[md]\b/,
  /(resource|limit)( has been)? exhausted|quota exceeded|(daily|weekly|monthly|usage) (\w+ )?limit/,
);
/** Weaker than `RATE_LIMIT`, whose messages often point to the billing page. */
const BILLING = /\bbilling\b|payment required/;
const BUSY = /overloaded|high demand|\bbusy\b|(at|over) capacity|timed out|deadline exceeded|访问量过大|繁忙/;
const BAD_KEY =
  /(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|expired)|authentication error/;

/** Something is too large, but no shorter history would help. */
const ONE_FIELD = /\b(image|string|file|audio)s?\b[^.]{0,30}(exceed|too (long|large|big))/;
const OVERFLOW = anyOf(
  /\b(context|prompt|input|request|payload|conversation|max(imum)? length)\b[^.;"]{0,50}(exceed|too (long|large|big)|longer than)/,
  /(exceed|greater than|larger than|too (long|large))[^.;"]{0,50}\b(context|token limit)\b/,
  /max(imum)? (context|prompt|input) (length|size|window)|reduce the length of the (messages|prompt|input)/,
  /too many (input |prompt )?tokens|token limit exceeded/,
  /超长|(上下文|输入).{0,12}(过长|超[过出])/,
);

/**
 * Why a call failed, from the provider's words first and its status second: billing arrives as 400
 * or 429, a bad key as 400 and a rate limit as 413. An error inside a stream has no status.
 */
export function classify(status: number | undefined, body: string, provider: string): ModelFailure {
  const words = body
    .toLowerCase()
    .replace(/https?:\/\/[^\s"]+/g, '')
    .replaceAll('_', ' ');
  // First, since a moderation error quotes the user's words. A filter that is itself down has another status.
  if ([undefined, 400, 403, 422, 451].includes(status) && REFUSED.test(words)) return 'refused';
  if (status === 402 || NO_MONEY.test(words)) return 'billing';
  if (RATE_LIMIT.test(words)) return 'rate_limit';
  if (BILLING.test(words)) return 'billing';
  if (BUSY.test(words)) return 'overloaded';
  if (status === 429) return 'rate_limit';
  if (status === 401 || BAD_KEY.test(words)) return 'auth';
  if (ONE_FIELD.test(words)) return 'invalid_request';
  if (status === 413 || OVERFLOW.test(words)) return 'overflow';
  if (status === 403) return 'auth';
  // Cerebras reports an overflow with no body at all.
  if (status === 400 && provider.includes('cerebras') && /^$|no body/.test(words)) return 'overflow';
  if (status === undefined) return words.includes('invalid request') ? 'invalid_request' : 'overloaded';
  return status >= 500 || status === 408 || status === 409 ? 'overloaded' : 'invalid_request';
}
